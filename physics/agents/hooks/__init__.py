"""Sending an agent back when it tries to finish with a delta."""
