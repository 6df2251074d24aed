"""A "pure refactor" that passes its tests, and the use on which it behaves differently."""
