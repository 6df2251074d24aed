"""The Python API, which the command line and the MCP server call too."""
