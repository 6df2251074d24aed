"""Sorting residue into groups, and drafting an intent from a group."""
