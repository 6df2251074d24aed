"""Run the code on standard input, and write what its last statement did to the file named.

This script runs in a project's own Python, so it uses only the standard library of Python 3.9.
It shares nothing with the search, whose findings it is there to check.
"""

from __future__ import annotations

import ast
import io
import json
import sys
import warnings
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path


def run(statements: list[ast.stmt], names: dict[str, object]) -> dict[str, str]:
    """Run statements, and return the value of a lone expression or the exception, if any."""
    try:
        if len(statements) == 1 and isinstance(statements[0], ast.Expr):
            expression = ast.Expression(statements[0].value)
            return {"returns": repr(eval(compile(expression, "<pasted>", "eval"), names))}
        exec(compile(ast.Module(statements, []), "<pasted>", "exec"), names)
    except BaseException as error:
        return {"raises": f"{type(error).__module__}.{type(error).__qualname__}: {error}"}
    return {}


def observe(code: str) -> dict[str, str]:
    """Return what the last statement returned, raised, printed and warned, or the earlier error."""
    *earlier, last = ast.parse(code).body
    names: dict[str, object] = {"__name__": "__main__"}
    output = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", errors="backslashreplace")
    with redirect_stdout(output), redirect_stderr(output):
        if error := run(earlier, names).get("raises"):
            return {"fails earlier": error}
        start = output.tell()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            seen = run([last], names)
    output.seek(start)
    seen["prints"] = output.read()
    seen["warns"] = "\n".join(f"{each.category.__name__}: {each.message}" for each in caught)
    return seen


if __name__ == "__main__":
    result = Path(sys.argv[1])
    sys.argv, sys.path[0] = [""], ""  # These are what an interactive Python has.
    result.write_text(json.dumps(observe(sys.stdin.read())))
