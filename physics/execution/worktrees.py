"""This module is now a part of `interpreters`."""

from physics.execution.interpreters import trees_of as trees_of
