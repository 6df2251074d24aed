"""Confined worker processes, and the plain data that passes to and from them.

    command ── Pool ── Worker ┄┄┄ fork server ── supervisor ── worker ── whatever it starts

The fork server is started once, so a worker costs milliseconds. It is never told anything about a
bundle, so a worker inherits nothing that it should not see.
"""
