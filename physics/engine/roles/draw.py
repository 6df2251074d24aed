"""Draw setups from a Hypothesis strategy, and propose smaller ones.

Hypothesis wants the outcome of each try at once, and no body can run here. So a search is played
from its seed as often as it takes: outcomes that the command has sent are given back, any other
setup is presumed green and noted, and the command presses what was noted. A wrong presumption
costs one more replay. Nothing lasts between lines, so any worker can answer any of them.
"""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from random import Random
from typing import Any

from physics.core.encoding import Json, decode, encode, require_plain
from physics.core.ids import hash_bytes

SEARCH_SIZE = 100
"""One seed gives this many setups. It is Hypothesis's own default, and keeps each replay short."""

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class _StopSearch(BaseException):
    """The signal that ends a search.

    Hypothesis would take an `Exception` for a failure to shrink.
    """


def key_of(setup: bytes) -> str:
    """Return the hash by which the command and the worker refer to an encoded setup."""
    return hash_bytes("drawn", setup)


def load_strategy(load: Callable[[], Any]) -> Callable[[bytes], bytes]:
    """Load a strategy, and return the function that answers a request to draw or shrink.

    A request has `seed` and `most`, and also `start` and `red` if it is to shrink. In the answer,
    `setups` lists the first `most` setups whose outcome the search needs. If it needs none, or
    `most` is 0, `smallest` is the red setup on which it ends.
    """
    _hide_own_constants()
    import hypothesis

    strategy = _strategy(load(), hypothesis.strategies.SearchStrategy)
    settings = hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=SEARCH_SIZE,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        verbosity=hypothesis.Verbosity.quiet,
        database=None,
        deadline=None,
    )

    def answer(line: bytes) -> bytes:
        """Replay the search from its seed, and return the setups that it needs or ends on."""
        request = decode(line)
        search = _Replay(request)
        smallest = None
        with suppress(_StopSearch, hypothesis.errors.NoSuchExample):
            random = Random(request["seed"])
            smallest = hypothesis.find(strategy, search.is_red, settings=settings, random=random)
        if search.error:
            raise search.error
        return encode({"setups": list(map(decode, search.needed.values())), "smallest": smallest})

    return answer


class _Replay:
    """One replay of a search, which gives Hypothesis known outcomes and collects the unknown."""

    def __init__(self, request: Json) -> None:
        """Take the request's limit, the setup from which to shrink, and the known outcomes."""
        self._most: int = request["most"]
        self._start: str | None = request.get("start")
        """Until it meets this setup, a search must go as it went when it was drawn."""
        self._red: dict[str, bool] = request.get("red", {})
        self.needed: dict[str, bytes] = {}
        self.error: Exception | None = None

    def is_red(self, value: Any) -> bool:
        """Return whether a drawn value is known to be red, and note it if that is unknown.

        Raise `_StopSearch` once enough are noted or, unless it is shrinking, if a value is no
        setup.
        """
        try:
            setup = _encode_setup(value)
        except (TypeError, ValueError) as error:
            if self._red:  # While shrinking, a value that is no setup is simply not red.
                return False
            self.error = error
            raise _StopSearch from None
        if (key := key_of(setup)) == self._start:
            self._start = None
        if self._start is None and key not in self._red and self._most:
            self.needed[key] = setup
            if len(self.needed) == self._most:
                raise _StopSearch
        return self._start is None and self._red.get(key, False)


def _encode_setup(value: object) -> bytes:
    """Encode a drawn value as a setup, and raise unless it is a mapping of plain JSON."""
    if not isinstance(value, dict):
        raise TypeError(f"a setup is a mapping, and it drew {value!r:.60}")
    require_plain(value)
    return encode(value)


def _strategy(named: Any, kind: type) -> Any:
    """Return `named` as a strategy, calling it first if it is a function such as a `@composite`.

    Raise `TypeError` if the result is not an instance of `kind`.
    """
    strategy = named() if callable(named) else named
    if not isinstance(strategy, kind):
        raise TypeError(f"it is of type {type(strategy).__name__}, and no Hypothesis strategy")
    return strategy


def _hide_own_constants() -> None:
    """Hide physics's own source from Hypothesis, which draws constants from local modules.

    Derive's constants are welcome, but ours would make a seed's setups depend on how physics was
    installed.
    """
    for module in list(sys.modules.values()):
        if (getattr(module, "__file__", None) or "").startswith(_PACKAGE):
            module.__file__ = None
