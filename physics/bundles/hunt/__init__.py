"""Hunting: draw fresh setups, press them, and shrink the red ones. Minting is the caller's."""
