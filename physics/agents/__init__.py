"""Working with coding agents: hooks, the loop, and the files that `physics offer` writes."""
