"""What the benchmark of differences gives its peers to compare, and how it reports a failure."""

from importlib import import_module
from pathlib import Path
from types import ModuleType

import pytest

SOURCE = b"""
LIMIT = 1
def capped(n): return min(n, LIMIT)
def _minus(a, b): return a - b
class Box:
    def size(self): return 2
"""


@pytest.fixture
def peers(monkeypatch: pytest.MonkeyPatch) -> ModuleType:
    """Import the adapters from the checkout, since the benchmarks are not installed."""
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    return import_module("benchmarks.differences.peers")


@pytest.mark.parametrize(
    ("old", "new", "compared"),
    [
        (b"return 2", b"return 3", ["Box.size"]),
        (b"return 2", b"return (2)  # The same.", []),
        (b"LIMIT = 1", b"LIMIT = 5", ["capped"]),
        (b"a - b", b"b - a", ["_minus"]),
        (b"_minus(a, b)", b"_minus(b, a)", []),
        (b"capped(n)", b"capped(n, m=0)", ["capped"]),
        (b"def size", b"def length", []),
    ],
)
def test_peers_compare_the_functions_that_a_change_affects(
    peers: ModuleType, old: bytes, new: bytes, compared: list[str]
) -> None:
    assert peers.changed_functions(SOURCE, SOURCE.replace(old, new)) == compared


def test_a_missing_peer_neither_objects_nor_agrees(
    peers: ModuleType, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("PATH", str(tmp_path))
    for peer in (peers.selfsame, peers.crosshair):
        with pytest.raises(peers.PeerFailed, match=f"`{peer.__name__}` is not on PATH"):
            peer(tmp_path, "HEAD~")
