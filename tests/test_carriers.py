"""The carrier that docs/carriers.md shows can be found, and makes the traces that it should."""

import re
from pathlib import Path

from physics.carriers import find_carrier
from physics.compile import compile
from physics.model.bundle import Bundle
from physics.run import run

PAGE = (Path(__file__).parents[1] / "docs/carriers.md").read_text()


def test_the_documented_carrier_works(tmp_path, monkeypatch):
    (code,) = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    (place,) = re.findall(r'letters = "(.*)"', PAGE)
    (tmp_path / "letters.py").write_text(code)
    (about := tmp_path / "letters-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: letters\nVersion: 1\n")
    (about / "entry_points.txt").write_text(f"[physics.carriers]\nletters = {place}\n")
    (tmp_path / "form.txt").write_text("Dear {name}")
    monkeypatch.syspath_prepend(tmp_path)

    carrier = find_carrier("letters")
    runnable = compile(Bundle("letters", "form.txt"), carrier)
    carrier.load(runnable, tmp_path)
    assert run(runnable, {"name": "Ana"}, carrier=carrier).utterances == ["Dear Ana"]
    assert str(run(runnable, {}, carrier=carrier).ending) == "raised KeyError: 'name'"
