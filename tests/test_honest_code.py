"""Honest code does not notice the confinement, and a bundle can declare what more it needs."""

import socket
import tempfile
from pathlib import Path

import pytest
import zstandard
from environments import ANY_OUT, one_contact
from project import RIGHT, citations

from physics.core.errors import Refusal

CHORES = Path(__file__).with_name("everyday.py").read_bytes()
SECRET = 'swordfish-0123456789-"quoted"-abcdefghij'


@pytest.mark.slow
def test_everyday_code_works_in_the_body_and_in_derive(unclicked):
    unclicked.write("bundle/body/chores.py", CHORES)
    unclicked.write("bundle/derive/errands.py", CHORES)
    unclicked.body("return chores.everything()", before="import chores")
    unclicked.claims("- {id: alike, says: Both work., holds: out == errands.everything()}")
    assert set(one_contact(unclicked).values()) == {9}


@pytest.mark.slow
def test_numba_keeps_its_cache(unclicked):
    pytest.importorskip("numba")
    kernel = """
        import numba
        def square(number):
            return number * number
        def twice():
            compiled = [numba.njit(cache=True)(square) for _ in range(2)]
            return [[each(3), len(each.stats.cache_hits)] for each in compiled]
    """
    unclicked.write("bundle/body/kernel.py", kernel)
    unclicked.write("bundle/derive/model.py", kernel)
    unclicked.body("return kernel.twice()", before="import kernel")
    unclicked.claims(
        "- {id: alike, says: Both compile., holds: 'out[0][0] == model.twice()[0][0]'}"
    )
    assert one_contact(unclicked) == [[9, 0], [9, 1]]


@pytest.mark.parametrize("place", ["deep", "/dev/shm"])
def test_a_manager_works_wherever_temporary_files_go(unclicked, tmp_path, monkeypatch, place):
    folder = tmp_path / ("deep" * 20) if place == "deep" else place
    (tmp_path / ("deep" * 20)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    unclicked.claims(ANY_OUT)
    code = "with multiprocessing.Manager() as m, multiprocessing.Lock(): return m.list([7])[0]"
    unclicked.body(code, before="import multiprocessing")
    assert one_contact(unclicked) == 7


@pytest.mark.slow
def test_what_a_bundle_declares_is_let_through_and_is_a_death(sorting, monkeypatch):
    monkeypatch.setenv("MAX_TOKENS", "9")
    table = sorting.write("data/table.txt", "kept")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        uses = {
            "reads: [data]": f"assert open({str(table)!r}).read() == 'kept'",
            "env: [MAX_TOKENS]": "assert os.environ['MAX_TOKENS'] == '9'",
            "network: true": f"socket.create_connection({listener.getsockname()}).close()",
        }
        for need, use in uses.items():
            sorting.body(f"{use}\n{RIGHT}", before="import os, socket")
            sorting.settings()
            assert ("completes", "raised") in citations(sorting.press())
            sorting.settings(f"needs: {{{need}}}")
            label = f"setting:needs.{need.partition(':')[0]}"
            with pytest.raises(Refusal, match=label):
                sorting.click()
            clicked = sorting.click(kill={label: "It needs this."})
            assert clicked.sha and clicked.deaths == (label,)


def everything_stored(project):
    for path in filter(lambda path: path.is_file(), project.root.rglob("*")):
        data = path.read_bytes()
        yield data
        if data.startswith(zstandard.FRAME_HEADER):
            yield zstandard.ZstdDecompressor().stream_reader(data).read()


@pytest.mark.parametrize(("declared", "is_stored"), [("secrets", False), ("env", True)])
def test_no_part_of_a_secret_reaches_a_store(unclicked, monkeypatch, declared, is_stored):
    monkeypatch.setenv("PHRASE", SECRET)
    unclicked.settings(f"needs: {{{declared}: [PHRASE]}}")
    code = """
        phrase = os.environ["PHRASE"]
        print(phrase, "." * 1975)  # what is kept of this starts inside the phrase
        match len(given["xs"]):
            case 0: return {phrase: [f"Bearer {phrase}"]}
            case 1: raise ValueError("." * 480 + phrase)
            case 3: emit.value("file", repr(phrase), blob=phrase.encode())
            case 5: os._exit(1)
    """
    unclicked.body(code, before="import os\nfrom physics import emit")
    assert unclicked.click().grave
    stored = b"".join(everything_stored(unclicked))
    assert [part in stored for part in (b"swordfish", b"abcdefghij")] == [is_stored] * 2
    assert (b"Bearer [secret PHRASE]" in stored) != is_stored


def test_a_secret_too_short_to_hide_is_refused(unclicked, monkeypatch):
    monkeypatch.setenv("PHRASE", "1")
    unclicked.settings("needs: {secrets: [PHRASE]}")
    with pytest.raises(Refusal, match="PHRASE is too short"):
        unclicked.press()
