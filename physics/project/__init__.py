"""Adopting an existing project, running its tests and reviewing its changes."""
