"""The fork server's entry point. Its standard input is a socket to the command."""

import os
import socket
import sys

from physics.engine.roles import body, build, claims, derive, stepped_world, world
from physics.execution.fork_server import run_fork_server

ROLES = {
    "body": body.load,
    "build": build.load,
    "claims": claims.load,
    "draw": derive.draw,
    "expects": derive.expects,
    "redact": derive.redact,
    "stepped_world": stepped_world.load,
    "world": world.load,
}
"""These are loaded once, before any worker is forked. Any other role is the name of a module."""

requests = socket.socket(fileno=os.dup(0))
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
run_fork_server(requests, sys.argv.pop(), ROLES)
os._exit(0)  # Nothing is left to clean up, and the command is waiting.
