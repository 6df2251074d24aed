"""Adopting a project: choosing its settings, and making its workspace."""
