"""What claims mean: which scenarios they select, how they are evaluated, and how they die."""
