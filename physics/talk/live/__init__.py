"""Answer real callers with the head, and redact and record what they say."""
