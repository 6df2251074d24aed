"""The logic of the commands that use several organs. The API and the agents call these."""
