"""This module is now a part of `interpreters`."""

from physics.execution.interpreters import POETRY as POETRY
from physics.execution.interpreters import poetry_python as poetry_python
