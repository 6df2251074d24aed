"""The nursery's entry point. Its standard input is a socket to the command."""

import os
import socket
import sys

from physics.sandbox.nursery import run_nursery
from physics.workers import body, claims, derive

door = socket.socket(fileno=os.dup(0))
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
run_nursery(door, sys.argv.pop(), {"body": body.load, "claims": claims.load, "derive": derive.load})
os._exit(0)  # nothing is left to tidy, and the command is waiting
