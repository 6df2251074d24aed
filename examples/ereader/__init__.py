"""Page-turn firmware for an e-ink reader, in a simulator that responds to what it does."""
