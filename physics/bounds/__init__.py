"""What bounds know of linters and their output. Nothing here runs a command."""
