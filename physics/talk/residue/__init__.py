"""Sort residue into groups, and draft an intent from a group."""
