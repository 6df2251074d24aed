"""Hooks that send an agent back to work when it tries to finish with a delta."""
