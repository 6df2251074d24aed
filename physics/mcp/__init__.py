"""The front end for agents that speak the Model Context Protocol. It needs the `mcp` extra."""
