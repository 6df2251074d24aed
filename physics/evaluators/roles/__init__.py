"""The roles that run worlds, and the fork server's entry point, which knows every role."""
