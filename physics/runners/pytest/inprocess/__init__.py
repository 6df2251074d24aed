"""The code that runs under the project's own interpreter, where physics may not be installed.

These modules therefore suit Python 3.9, and import only each other, pytest and the standard
library. There are three programs:

- `launch.py` runs pytest with the plugin in `observer.py`, and with any instruments that were asked
  for. It loads its modules by path with `load_sibling`, so that no test can import or shadow them.
- `identify.py` works out each test's identity from its syntax, and runs none of the project's code.
- `build.py` compiles the project's extension modules.
"""
