"""The fork server's entry point. Its standard input is a socket to the command."""

import os
import socket
import sys

from physics.carriers import wired as stepped_body
from physics.engine.workers import body, build, claims, derive
from physics.evaluators.workers import stepped_world
from physics.sandbox.fork_server import run_fork_server

requests = socket.socket(fileno=os.dup(0))
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
roles = {role.__name__.split(".")[-1]: role.load for role in (body, build, claims, derive)}
roles |= {"stepped_body": stepped_body.load, "stepped_world": stepped_world.load}
run_fork_server(requests, sys.argv.pop(), roles)
os._exit(0)  # nothing is left to tidy, and the command is waiting
