"""The loop: give copies of the head to agents, round after round, and click what they change."""
