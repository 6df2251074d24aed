"""The commands that take more than one organ. `Workspace` opens the stores, and calls these."""
