"""Stepping a contact by hand."""
