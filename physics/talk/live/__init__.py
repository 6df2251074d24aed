"""The live door: real callers meet the head, and what they say is redacted and recorded."""
