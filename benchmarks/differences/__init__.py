"""Measure how many changes of behaviour that a suite misses are shown, and how many falsely."""
