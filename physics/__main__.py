"""Run the command line, for `python -m physics`."""

from physics.cli import main

main()
