"""Setups, and what freezing adds to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple, Self

from physics.core.encoding import Json, decode, encode
from physics.core.errors import Refusal
from physics.core.ids import hash_each

FOUNDING = "founding"
"""The class of a scenario that came from no delta."""

SEED, STIMULI = "seed", "stimuli"
"""The keys of a setup that `--seeds` sets, and that list what a stepped world is put through."""


@dataclass(frozen=True, slots=True)
class Frame:
    """How a setup becomes `given`. It is part of a scenario's identity."""

    world: str | None = None
    hide: tuple[str, ...] = ()

    def to_json(self) -> Json:
        return {"world": self.world, "hide": list(self.hide)}

    @classmethod
    def from_json(cls, value: Json) -> Self:
        return cls(value["world"], tuple(value["hide"]))

    def ids(self, setups: Sequence[bytes]) -> list[str]:
        """The id of each encoded setup: that of `{"hide": …, "setup": …, "world": …}`."""
        start, end = (
            b'{"hide":%b,"setup":' % encode(self.hide),
            b',"world":%b}' % encode(self.world),
        )
        return hash_each("scenario", (start + setup + end for setup in setups))


@dataclass(frozen=True, slots=True)
class Label:
    """What one minting says of a scenario. It is no part of its identity."""

    cls: str = FOUNDING
    tags: tuple[str, ...] = ()

    @classmethod
    def tagged(cls, tags: Sequence[str]) -> Self:
        if isinstance(tags, str):
            raise Refusal("Tags are a list, and this is one text.", f"Write [{tags!r}].")
        if not all(tag.strip() for tag in tags):
            raise Refusal("A tag cannot be empty.", "Name it, or leave out --tag.")
        return cls(tags=tuple(sorted(set(tags))))


class Scenario(NamedTuple):
    """A setup to press. A tuple, because a press makes hundreds of thousands of them."""

    id: str
    setup: bytes
    """Encoded, as it is hashed and sent."""
    frame: Frame
    labels: tuple[Label, ...]
    minted: int = 0
    """The place in the local index of its latest minting; 0 if it is not frozen."""

    @property
    def tags(self) -> list[str]:
        return sorted({tag for label in self.labels for tag in label.tags})

    def to_json(self) -> Json:
        return {
            "id": self.id,
            "setup": decode(self.setup),
            **self.frame.to_json(),
            "class": self.labels[0].cls,
            "tags": self.tags,
        }


def ad_hoc(setups: Sequence[bytes], frame: Frame, label: Label) -> list[Scenario]:
    """Encoded setups as distinct subjects for a press or a mint, in the order given."""
    labels = (label,)
    by_id = dict(zip(frame.ids(setups), setups, strict=True))
    return [Scenario(identity, setup, frame, labels) for identity, setup in by_id.items()]


def unfrozen(subjects: Sequence[Scenario]) -> list[list[Scenario]]:
    """The subjects of a press that are not scenarios, by frame and labels: all of them, or none."""
    groups: dict[tuple[Frame, tuple[Label, ...]], list[Scenario]] = {}
    if subjects and not subjects[0].minted:
        for key, run in groupby(subjects, attrgetter("frame", "labels")):
            groups.setdefault(key, []).extend(run)
    return list(groups.values())
