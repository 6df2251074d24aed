"""A small adopted project on a branch, and what each of the three commands says of it."""

import shutil

from adopted import Calc

from physics import PhysicsError, Review
from physics.cli.outcomes import exit_code

SETTINGS = "physics-workspace/bundle.yaml"
SOURCE = "def total(cents, off):\n    return cents - cents * off // 100\n"
TESTS = "from prices import total\n\n\ndef test_total():\n    assert total(999, 10) == 900\n"
TOTAL = "tests/test_prices.py::test_total"
PYTEST = "[pytest]\naddopts = --disable-plugin-autoload\ntestpaths = tests\n"


class Shop(Calc):
    """A project with one function and one test."""

    @classmethod
    def new(cls, root, files=()):
        shop = cls(root)
        own = {"prices.py": SOURCE, "tests/test_prices.py": TESTS, "pytest.ini": PYTEST}
        for path, text in (own | dict(files)).items():
            shop.write(path, text)
        shop.commit()
        return shop

    def adopted(self, **keywords):
        """Adopt it on main, and start a branch."""
        assert self.adopt(**keywords).clicked.sha
        self.commit()
        self.git("switch", "-c", "work")
        return self

    def copy(self, to):
        return Shop(shutil.copytree(self.root, to, symlinks=True))

    def clone(self, to, *options):
        self.git("clone", *options, self.root, to)
        return Shop(to)

    def break_total(self):
        self.edit("prices.py", "cents - cents * off // 100", "cents * (100 - off) // 100")

    def review(self, **keywords):
        return Review("main", **keywords).run(self.root)

    def check(self, **keywords):
        return self.workspace.check(since="main", replay=True, **keywords)

    def exits(self):
        """Return the exit codes of review, check and click on the current files."""
        return (
            _exit(lambda: self.review().exit),
            _exit(lambda: exit_of(self.check())),
            _exit(lambda: exit_code([self.click()])),
        )


def exit_of(checked):
    """Return the exit code that the command line would give for a check."""
    if checked.breaches:
        return 1
    return 3 if checked.is_unknown else 0


def _exit(command):
    try:
        return int(command())
    except PhysicsError as error:
        return int(error.exit)
