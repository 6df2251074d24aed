"""Draw fresh setups, press them, shrink the red ones and mint them. Start at `hunting`."""
