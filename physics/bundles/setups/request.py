"""The setups that a caller asks to have minted or pressed."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from physics.core.conversation import TEXT, TURNS, are_texts
from physics.core.encoding import Json, decode, encode
from physics.core.errors import Refusal
from physics.core.scenario import Frame, Label, Scenario, ad_hoc
from physics.core.words import did_you_mean
from physics.inputs.requests import StrPath


@dataclass(frozen=True)
class Setups:
    """Setups that are not frozen yet: a file of them, or the mappings themselves."""

    source: StrPath | Iterable[Json]
    _: KW_ONLY
    world: str | None = None
    tags: Sequence[str] = ()
    hide: Sequence[str] = ()
    text: str | None = None
    """This key holds what the caller says.

    It is renamed to `text`, or to `turns` if it is a list.
    """
    seeds: Sequence[int] | None = None
    """Each setup is taken once for each of these, which becomes its `seed`."""

    def subjects(self) -> list[Scenario]:
        """Read and check the setups, and return them as scenarios that are not frozen.

        The `seeds` and `text` options are applied, and duplicates are dropped.
        """
        from physics.bundles.setups.files import read_setups
        from physics.bundles.setups.seeds import with_seeds

        if self.world is not None:
            parts = self.world.split(".")
            if len(parts) < 2 or not all(map(str.isidentifier, parts)):
                cause = f"The world {self.world!r} is not MODULE.NAME."
                raise Refusal(cause, "For duel(setup, random) in derive/worlds.py: worlds.duel")
            if self.hide:
                cause = "A world decides what the body is given, so nothing is hidden for it."
                raise Refusal(cause, "Drop --hide, and leave those keys out of what it builds.")
        source = self.source
        setups = read_setups(Path(source) if isinstance(source, str | os.PathLike) else source)
        if self.seeds is not None:
            setups = with_seeds(setups, self.seeds)
        if self.text is not None:
            if self.text in self.hide or {TEXT, TURNS} & {*self.hide}:
                raise Refusal("The caller's text cannot be hidden.", "Hide another key.")
            setups = [_move_text(decode(s), self.text, n) for n, s in enumerate(setups, 1)]
        if self.hide:  # A typo here would show the body what it must not see.
            keys = {key for setup in setups for key in decode(setup)}
            if absent := sorted(set(self.hide) - keys):
                raise Refusal(
                    f"No setup has the key {absent[0]!r} to hide.", did_you_mean(absent[0], keys)
                )
        frame = Frame(self.world, tuple(sorted(set(self.hide))))
        return ad_hoc(setups, frame, Label.tagged(self.tags))


def _move_text(setup: Json, key: str, number: int) -> bytes:
    """Encode a setup with the value of `key` moved to `text`, or to `turns` if it is a list.

    Refuse, citing the setup's `number`, if the key is missing or holds no text, or if the setup has
    `text` or `turns` already.
    """
    if key not in setup:
        raise Refusal(f"Setup {number} has no key {key!r} for its text.", did_you_mean(key, setup))
    words = setup.pop(key)
    if not (isinstance(words, str) or (words and are_texts(words))):
        cause = f"In setup {number}, {key!r} is neither a text nor a list of texts: {words!r:.60}."
        raise Refusal(cause, "Fix that row, or name another key with --text.")
    if taken := sorted(setup.keys() & {TEXT, TURNS}):
        cause = f"Setup {number} has the key {taken[0]!r} too, which also holds a caller's words."
        raise Refusal(cause, "Rename one of them.")
    return encode({**setup, TEXT if isinstance(words, str) else TURNS: words})
