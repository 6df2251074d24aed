"""A project's tests have a loopback of their own, which leads to nothing outside."""

import socket
import subprocess

import pytest

from physics.data.suite import FAILED

TESTS = """
import socket

def test_its_own_server():
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname()).close()

def test_a_server_outside():
    socket.create_connection(("127.0.0.1", {port})).close()
"""


def has_namespaces():
    command = ["unshare", "--user", "--map-root-user", "--mount", "--net", "true"]
    return subprocess.run(command, capture_output=True).returncode == 0


@pytest.mark.slow
def test_tests_reach_their_own_servers_and_not_the_machines(keeping):
    with socket.create_server(("127.0.0.1", 0)) as outside:
        socket.create_connection(outside.getsockname()).close()
        keeping.write("tests/test_net.py", TESTS.format(port=outside.getsockname()[1]))
        waiting = keeping.press().tests.waiting
    assert waiting["tests/test_net.py::test_a_server_outside"] == FAILED
    assert ("tests/test_net.py::test_its_own_server" not in waiting) == has_namespaces()
