"""A project whose tests reach its source in every way that a cache of results can miss."""

from adopted import Calc

FILES = {
    "pyproject.toml": '[tool.pytest.ini_options]\naddopts = "--disable-plugin-autoload"\n',
    "far/__init__.py": "",
    "far/plain.py": """
        LIMIT = 3


        def doubled(function):
            def wrapper(n):
                return 2 * function(n)

            return wrapper


        class Base:
            size = 1


        class Other:
            size = 2


        class Box(Base):
            pass


        @doubled
        def grown(n):
            return n + 1


        def capped(n, floor=0):
            return max(floor, min(n, LIMIT))


        def idle():
            return None
    """,
    "far/elsewhere.py": """
        WORD = "word"


        def in_a_child():
            return "child"


        def in_a_thread():
            return "thread"


        def in_a_pool(_):
            return "pool"
    """,
    "far/files.py": """
        import sqlite3
        from pathlib import Path

        HERE = Path(__file__).parent


        def greeting():
            own = HERE / "own.txt"
            return (own if own.exists() else HERE / "greeting.txt").read_text()


        def tables():
            return sqlite3.connect(HERE / "empty.sqlite").execute("SELECT 1 FROM sqlite_master")
    """,
    "far/greeting.txt": "hello",
    "far/empty.sqlite": "",
    "far/lasting.py": """
        from functools import cache

        _rates, _names = {}, []


        @cache
        def price():
            return 10


        def looked_up():
            return 20


        def rate():
            if "vat" not in _rates:
                _rates["vat"] = looked_up()
            return _rates["vat"]


        def for_a_class():
            return 30


        def for_the_session():
            return 40


        def borrow(name):
            _names.append(name)
            _names.remove(name)


        def names():
            return list(_names)
    """,
    "tests/conftest.py": """
        import pytest


        @pytest.fixture(scope="session")
        def forty():
            from far.lasting import for_the_session

            return for_the_session()
    """,
    "tests/test_a.py": """
        from far import lasting


        def test_warms_up():
            assert lasting.price() and lasting.rate()


        def test_borrows():
            assert lasting.borrow("pen") is None


        def test_price():
            assert lasting.price() == 10


        def test_rate():
            assert lasting.rate() == 20


        def test_nothing_is_lent():
            assert lasting.names() == []


        class TestSetUp:
            @classmethod
            def setup_class(cls):
                cls.value = lasting.for_a_class()

            def test_first(self):
                assert self.value

            def test_class(self):
                assert self.value == 30

            def test_last(self):
                assert self.value > 0


        def test_cools_down():
            assert lasting.price() > 0 and lasting.rate() > 0
    """,
    "tests/test_b.py": """
        from far.plain import Box, capped, grown


        def test_grown():
            assert grown(1) == 4


        def test_capped():
            assert (capped(9), capped(-1)) == (3, 0)


        def test_box():
            assert Box.size == 1
    """,
    "tests/test_c.py": """
        import multiprocessing
        import subprocess
        import sys
        from concurrent.futures import ThreadPoolExecutor

        from far import elsewhere, files


        def test_child():
            code = "from far.elsewhere import *; print(in_a_child(), end='')"
            assert subprocess.check_output([sys.executable, "-c", code]) == b"child"


        def test_thread():
            with ThreadPoolExecutor() as threads:
                assert threads.submit(elsewhere.in_a_thread).result() == "thread"


        def test_pool():
            with multiprocessing.get_context("fork").Pool(1) as pool:
                assert pool.map(elsewhere.in_a_pool, [0]) == ["pool"]


        def test_greeting():
            assert files.greeting() == "hello"


        def test_tables():
            assert not list(files.tables())
    """,
    "tests/test_f.py": """
        import os
        import sys


        def test_word():
            code = "import far.elsewhere as e; exit(e.WORD != 'word')"
            assert not os.spawnl(os.P_WAIT, sys.executable, sys.executable, "-c", code)
    """,
    "tests/test_d.py": """
        def test_has_one(forty):
            assert forty


        def test_session(forty):
            assert forty == 40
    """,
}
TESTS = 20


def reaching(root):
    project = Calc(root)
    for path, text in FILES.items():
        project.write(path, text)
    return project
