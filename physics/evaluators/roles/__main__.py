"""The fork server's entry point. Its standard input is a socket to the command."""

import os
import socket
import sys
from pathlib import Path

from physics.data.encoding import Json
from physics.engine.roles import body, build, claims, derive
from physics.evaluators.roles import stepped_world, world
from physics.sandbox.fork_server import run_fork_server
from physics.sandbox.serve import Answer


def _measure(config: Json, folder: Path) -> Answer:
    from physics.evaluators.roles import measure  # every other role starts sooner without it

    return measure.load(config, folder)


ROLES = {
    "body": body.load,
    "build": build.load,
    "claims": claims.load,
    "draw": derive.draw,
    "expects": derive.expects,
    "measure": _measure,
    "redact": derive.redact,
    "stepped_world": stepped_world.load,
    "world": world.load,
}

requests = socket.socket(fileno=os.dup(0))
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
run_fork_server(requests, sys.argv.pop(), ROLES)
os._exit(0)  # nothing is left to tidy, and the command is waiting
