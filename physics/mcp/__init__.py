"""The front end for seats that speak the Model Context Protocol. It needs the `mcp` extra."""
