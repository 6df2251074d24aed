"""Confined worker processes, and the plain data that passes to and from them.

    command ── Crew ── Worker ┄┄┄ nursery ── keeper ── worker (confined) ── whatever it starts

The nursery is started once and forks, so a worker costs milliseconds. It is never told anything
about a bundle, so a worker inherits nothing that it should not see.
"""
