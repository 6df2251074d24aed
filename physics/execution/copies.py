"""This module is now a part of `interpreters`."""

from physics.execution.interpreters import ROOTS as ROOTS
