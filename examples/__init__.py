"""Example bundles, installed as `physics_examples`. No worker can read this package."""

FIRST = "magicka"
"""The story that `physics demo` plays when none is named."""
