"""Mutation runs, which plant small bugs in the source to see which tests catch them."""
