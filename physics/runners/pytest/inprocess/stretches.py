"""Decides after which tests to look for leaked state. The tests between two looks are a stretch.

A look takes longer than a quick test does. One test of a stretch may undo what another leaked,
unseen, so a stretch is always run whole.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

FREE_LOOKS = 50
"""In a run of at most this many tests, each is a stretch of its own."""

LONG_ENOUGH, LONG_ENOUGH_AT_AN_END = 25, 6
"""A stretch ends after so many times as long as a look, or fewer where a file or a class ends."""


class Stretches:
    """The stretches of one run, each with what it leaked."""

    def __init__(
        self, tests: list[str], known: Mapping[str, int], look: Callable[[], dict[str, str]]
    ) -> None:
        """Prepare for some tests in the order of their run. `known` numbers earlier stretches.

        `look` returns the state that has changed since it was last called.
        """
        self.rows: list[tuple[list[str], dict[str, str]]] = []
        self._following = dict(zip(tests, tests[1:]))
        self._known = known
        self._look = look
        self._is_small = len(tests) <= FREE_LOOKS
        self._tests: list[str] = []
        self._seconds = 0.0

    def add(self, name: str, seconds: float, look_s: float) -> None:
        """Add a test that has just run to the current stretch, and end that if it is time to.

        `look_s` is how long a look takes if it finds nothing.
        """
        self._tests.append(name)
        self._seconds += seconds
        following = self._following.get(name, "")
        if name in self._known or following in self._known:
            has_ended = self._known.get(name) != self._known.get(following)
        else:
            is_at_an_end = _parent_of(following) != _parent_of(name)
            enough_s = look_s * (LONG_ENOUGH_AT_AN_END if is_at_an_end else LONG_ENOUGH)
            has_ended = self._is_small or self._seconds > enough_s
        if has_ended:
            self.end()

    def end(self) -> None:
        """End the current stretch, if it has any test."""
        if self._tests:
            self.rows.append((self._tests, self._look()))
            self._tests, self._seconds = [], 0


def _parent_of(name: str) -> str:
    """Return the name of the file or the class that has a test."""
    return name.partition("[")[0].rpartition("::")[0]
