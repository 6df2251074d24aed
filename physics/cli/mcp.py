"""The command `mcp`."""

import gc
from pathlib import Path

import physics
from physics.cli.app import AsJson, command
from physics.execution.extras import require_extra


@command
def mcp(as_json: AsJson = False) -> None:
    """Serve this workspace to an agent, by the Model Context Protocol on standard input and output.

    In a git repository that has no workspace, it serves `review` alone.

    \b
    physics -C ~/project mcp
    """
    require_extra("mcp", "The server", "mcp")
    from physics.core.storage.git import in_repository
    from physics.mcp.server import reviewing_server, server

    try:
        serving = server(physics.Workspace())
    except physics.Refusal:
        if not in_repository(Path()):
            raise
        serving = reviewing_server(Path.cwd())
    gc.enable()  # Unlike other commands, a server runs for a long time.
    serving.run()
