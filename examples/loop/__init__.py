"""A night's work by a scripted agent, which tries every shortcut first."""
