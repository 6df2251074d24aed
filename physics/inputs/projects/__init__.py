"""Which files an adopted project has, and which of them are tests."""
