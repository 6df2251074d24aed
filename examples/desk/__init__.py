"""A returns desk that a language model runs, and whose rules are claims."""
