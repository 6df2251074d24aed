"""The parts of the search for differences that run under the project's own interpreter.

- `../uses.py` is a pytest plugin that writes down what the tests do, as short programs. It loads
  `rewriting.py`, `recorder.py`, `journal.py`, `temporary_paths.py`, `clock.py` and
  `public_names.py` by path, so those import no sibling.
- `side.py` runs such programs on one side of a change. The other modules serve it.

`runners/pytest/differences/` varies the programs and compares the two sides.
"""
