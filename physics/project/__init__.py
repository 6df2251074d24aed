"""Pressing an adopted project, whose one scenario is its suite and whose claims are its tests."""
