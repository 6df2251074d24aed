"""Mutation runs, which put small bugs (mutants) in the source to see which tests catch them."""
