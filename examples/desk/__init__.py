"""A returns desk: a language model wears the bundle, and the rules are claims."""
