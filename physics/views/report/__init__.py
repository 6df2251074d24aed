"""The record as one HTML page. The modules gather plain data, and `assets/` draws it."""
