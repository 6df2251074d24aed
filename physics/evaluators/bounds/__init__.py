"""Holding a candidate to its bounds, whatever kind of body it has."""
