"""A small project with pytest tests, as it is before and after `physics adopt`."""

import zstandard
from project import Project
from verifier import Archives

from physics import Change, Workspace

SOURCE = '''
    def add(a, b):
        """
        >>> add(1, 2)
        3
        """
        return a + b


    def half(n):
        return n // 2
'''
TESTS = """
    import pytest
    from helpers import close

    from calc import add, half


    @pytest.mark.parametrize("a, b, total", [(1, 2, 3), (2, 2, 4)])
    def test_add(a, b, total):
        assert add(a, b) == total


    def test_half(eight):
        assert close(half(eight), 4)


    class Shared:
        def one(self):
            return 1


    class TestOne(Shared):
        def test_one(self):
            assert add(self.one(), 0) == 1


    def test_some_day():
        assert half(1) == 0.5


    @pytest.mark.skip
    def test_never():
        assert half(0) == 0
"""
CONFTEST = """
    import pytest


    @pytest.fixture
    def eight():
        return 8
"""
SETTINGS = """
    [project]
    name = "calc"
    version = "1.0"

    [tool.pytest.ini_options]
    addopts = "--doctest-modules --disable-plugin-autoload"
"""
CODE, FILE = "src/calc/__init__.py", "tests/test_calc.py"
HALF = f"{FILE}::test_half"
CLAIMS = [
    f"{CODE}::calc.add",
    f"{FILE}::TestOne::test_one",
    f"{FILE}::test_add[1-2-3]",
    f"{FILE}::test_add[2-2-4]",
    HALF,
]


class Calc(Project):
    """A calculator with five passing tests, one failing test and one skipped test."""

    @classmethod
    def new(cls, root):
        calc = cls(root)
        calc.write(CODE, SOURCE)
        calc.write(FILE, TESTS)
        calc.write("tests/conftest.py", CONFTEST)
        calc.write("tests/helpers.py", "def close(a, b):\n    return abs(a - b) < 0.1\n")
        calc.write("pyproject.toml", SETTINGS)
        calc.write("README.md", "# calc\n")
        return calc

    def adopt(self, **options):
        return Workspace.adopt(self.root, **options)

    def letting_edits_die(self):
        """Set `edits: die`, so that editing a test needs a declared death."""
        self.edit("physics-workspace/bundle.yaml", "edits: keep", "edits: die")
        return self

    def edit(self, path, old, new):
        """Replace a text that must be in a file."""
        text = (self.root / path).read_text()
        assert old in text
        (self.root / path).write_text(text.replace(old, new))

    def append(self, path, text):
        self.write(path, (self.root / path).read_text() + "\n" + text)

    def revive(self, pattern):
        return self.workspace.click(change=Change(revive=[pattern]))[0]

    def stored(self):
        return Project(self.workspace.root).stored()

    def holds(self, text):
        """Return whether any file of the workspace has this text, packed or not."""
        root = self.root / "physics-workspace"
        data = [path.read_bytes() for path in root.rglob("*") if path.is_file()]
        for path in root.glob("stores/packs/*.zst"):
            data.append(zstandard.ZstdDecompressor().stream_reader(path.read_bytes()).read())
        return any(text.encode() in content for content in [*data, *Archives(root).every_text()])
