"""Bundles of code that run on scenarios: their setups, their evaluator, hunts and play."""
