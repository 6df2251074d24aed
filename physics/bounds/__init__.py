"""Bounds: limits on what a command such as a linter or a benchmark may report."""
