"""What two seats did to a lift's controller over a weekend: a record with some of everything.

`python tests/weekend.py docs/guides/report.png` takes the manual's picture of its report.
"""

import sys
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from project import Project

from physics import Change, Setups, Workspace

FRIDAY = datetime(2026, 3, 6, 17, tzinfo=UTC)
WHY = "Doors now stay open for wheelchairs, so ten seconds cannot be met from the top floor."

WORLD = """\
import struct, zlib
from physics import World, emit

def picture(floor, is_open):
    car = b"\\x00" + b"\\x30" * 8 + (b"\\xff" if is_open else b"\\x90") * 16 + b"\\x30" * 8
    shaft = b"\\x00" + b"\\x30" * 32
    rows = b"".join((car if row == floor else shaft) * 4 for row in range(5, -1, -1))
    header = struct.pack(">2I5B", 32, 24, 8, 0, 0, 0, 0)
    parts = [b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"]
    chunks = (struct.pack(">I", len(p) - 4) + p + struct.pack(">I", zlib.crc32(p)) for p in parts)
    return b"\\x89PNG\\r\\n\\x1a\\n" + b"".join(chunks)

class Shaft(World):
    def __init__(self, setup, random):
        self.calls, self.floor, self.is_open = list(setup["calls"]), 0, False

    def start(self):
        for floor in self.calls:
            emit.value("call", floor)
        while self.calls and self.now < 40:
            lift = {"floor": self.floor, "open": self.is_open, "calls": self.calls}
            for event in self.send(lift):
                emit.act(event.name)
                self.now += 1.5 if event.name in ("up", "down") else 0.5
                self.floor += {"up": 1, "down": -1}.get(event.name, 0)
                if event.name in ("open", "shut"):
                    self.is_open = event.name == "open"
                    emit.value("door", event.name, blob=picture(self.floor, self.is_open))
                    self.calls = [c for c in self.calls if c != self.floor or not self.is_open]
                elif event.name != "wait":
                    emit.value("floor", self.floor)

    def close(self):
        return {"seconds": self.now, "waiting": self.calls}
"""
CONTROLLER = """\
from physics import emit

def control(given):
    while True:
        lift = yield
        goal = lift["calls"][0]
        if lift["open"]:
            emit.act("shut")
        if goal == lift["floor"]:
            emit.act("open")
        else:
            emit.act("up" if goal > lift["floor"] else "down")
"""
CLAIMS = """\
- id: door-shut
  says: The lift never moves with its door open.
  never: event.name in ("up", "down") and door == "open"
  fails_on: {events: [{kind: value, name: door, value: open}, {kind: act, name: up}]}
- id: in-the-shaft
  says: The lift stays between the ground and the fifth floor.
  always: 0 <= (floor or 0) <= 5
- id: calls-answered
  says: Nobody is left waiting.
  holds: out["waiting"] == []
- id: prompt
  says: A single call is answered within ten seconds.
  watches: {tag: single}
  holds: out["seconds"] <= 10
"""
NAMES = "acts: [up, down, open, shut, wait]\nvalues: {call: {}, floor: {}, door: {}}\n"
NEAREST = 'lift["calls"][0]', 'min(lift["calls"], key=lambda call: abs(call - lift["floor"]))'
HOLDING = 'emit.act("open")', 'for act in ["wait"] * 6 + ["open"]:\n                emit.act(act)'
SLOWER = CLAIMS.replace("<= 10", "<= 12").replace("ten seconds", "twelve seconds")


def play(root):
    """Friday's work is on `main`, and the weekend's on a branch."""
    project = Project(root)
    project.settings(entry="lift:control")
    project.claims(CLAIMS)
    project.write("bundle/names.yaml", NAMES)
    project.write("bundle/derive/worlds.py", WORLD)
    project.write("bundle/body/lift.py", CONTROLLER)
    Workspace.init(root)

    def calls(*lists, tag):
        return Setups([{"calls": list(each)} for each in lists], world="worlds.Shaft", tags=[tag])

    def trying(message, *edits, **more):
        body = CONTROLLER
        for old, new in edits:
            body = body.replace(old, new)
        return Change(message, files={"body/lift.py": body, **more.pop("files", {})}, **more)

    def click(workspace, *changes):
        workspace.click(*(candidate.id for candidate in workspace.hatch_all(changes)))

    with at(0, root, "lead") as workspace:
        workspace.mint(calls([1], [3], [5], tag="single"))
        workspace.mint(calls([2, 4], [5, 1], tag="pairs"))
        workspace.click(change=Change("Answer calls in order"))
    project.commit()
    project.git("switch", "-c", "weekend")
    with at(9, root, "nightly") as workspace:
        click(
            workspace,
            trying("Leave while the door closes", ('lift["open"]', "False")),
            trying("Sweep upwards first", ('goal > lift["floor"]', "True")),
            trying("Chime on arrival", ('emit.act("open")', 'emit.act("open"), emit.act("chime")')),
            trying("Answer the nearest call first", NEAREST),
        )
    with at(22, root, "nightly") as workspace:
        workspace.mint(calls([1, 5, 2], [4, 0, 3], [3, 2, 5, 1], tag="rush"))
    with at(31, root, "tuner") as workspace:
        click(workspace, trying("Hold the door longer", NEAREST, HOLDING))
    with at(44, root, "tuner") as workspace:
        slower = {"files": {"claims.yaml": SLOWER}, "kill": {"prompt": WHY}}
        click(workspace, trying("Hold the door, and allow for it", NEAREST, HOLDING, **slower))
    with at(57, root, "nightly") as workspace:
        click(
            workspace,
            trying("Skip the ground floor", ('goal == lift["floor"]', "0 < goal == lift['floor']")),
        )
        workspace.checkout("head")
        workspace.press(setups=calls([6], tag="hunted"))
    project.commit()
    return project


@contextmanager
def at(hours, root, seat):
    with patch("physics.core.storage.transaction.datetime") as clock:
        clock.now.return_value = FRIDAY + timedelta(hours=hours)
        yield Workspace(root, seat=seat)


def photograph(out):
    from browser import chromium, visiting
    from PIL import Image

    with TemporaryDirectory() as folder, chromium() as browser:
        report = Path(folder, "report.html")
        play(Path(folder, "lift")).workspace.report(report)
        with visiting(browser, report.as_uri(), viewport={"width": 1000, "height": 1400}) as page:
            page.wait_for_selector("body.ready")
            end = page.locator("#growth").bounding_box()["y"] - 16
            page.screenshot(path=out, clip={"x": 0, "y": 0, "width": 1000, "height": end})
    Image.open(out).quantize(128, Image.Quantize.FASTOCTREE).save(out, optimize=True)


if __name__ == "__main__":
    photograph(sys.argv[1])
