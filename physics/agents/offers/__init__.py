"""The lines that `physics offer` adds to a project for its agents and its CI."""
