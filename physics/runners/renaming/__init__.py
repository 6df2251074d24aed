"""Following renames: find what a change renamed or moved, and rewrite earlier tests to match.

`inference.py` compares two versions of the source. `rewriting.py` applies the result to earlier
tests, with `words.py` for the names that they use. Each language's `Names` says what defines a
name, and fixes its imports. Nothing here runs any code.
"""
