"""Scenarios: setups, with the frame and the labels that they are frozen under."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple, Self

from physics.core.encoding import Json, decode, encode
from physics.core.errors import Refusal
from physics.core.ids import hash_each

FOUNDING = "founding"
"""This is the class of a scenario that came from no delta."""

SEED, STIMULI = "seed", "stimuli"
"""`--seeds` sets the first of these keys of a setup. The second lists a stepped world's stimuli."""


@dataclass(frozen=True, slots=True)
class Frame:
    """The world and the hidden keys that turn a setup into `given`.

    A frame is part of a scenario's identity.
    """

    world: str | None = None
    hide: tuple[str, ...] = ()

    def to_json(self) -> Json:
        """Return the `world` and `hide` fields that the ledger and scenario files hold."""
        return {"world": self.world, "hide": list(self.hide)}

    @classmethod
    def from_json(cls, value: Json) -> Self:
        """Return the frame of any mapping that has `world` and `hide`."""
        return cls(value["world"], tuple(value["hide"]))

    def ids(self, setups: Sequence[bytes]) -> list[str]:
        """Return the scenario id of each encoded setup under this frame.

        That is the hash of `{"hide": …, "setup": …, "world": …}`.
        """
        start = b'{"hide":%b,"setup":' % encode(self.hide)
        end = b',"world":%b}' % encode(self.world)
        return hash_each("scenario", (start + setup + end for setup in setups))


@dataclass(frozen=True, slots=True)
class Label:
    """The class and tags that one mint gives a scenario. They are no part of its identity."""

    cls: str = FOUNDING
    tags: tuple[str, ...] = ()

    @classmethod
    def tagged(cls, tags: Sequence[str]) -> Self:
        """Return a founding label with a user's tags. Refuse a blank tag or a bare string."""
        if isinstance(tags, str):
            raise Refusal("Tags are a list, and this is one text.", f"Write [{tags!r}].")
        if not all(tag.strip() for tag in tags):
            raise Refusal("A tag cannot be empty.", "Name it, or leave out --tag.")
        return cls(tags=tuple(sorted(set(tags))))


class Scenario(NamedTuple):
    """A setup to press. It is a tuple because a press makes hundreds of thousands of them."""

    id: str
    setup: bytes
    """The setup is kept encoded, as it is hashed and sent to workers."""
    frame: Frame
    labels: tuple[Label, ...]
    minted: int = 0
    """This is the number in the local index of its latest mint, or 0 if it is not frozen."""

    @property
    def tags(self) -> list[str]:
        """Return the tags of all of the scenario's labels, sorted."""
        return sorted({tag for label in self.labels for tag in label.tags})

    def to_json(self) -> Json:
        """Return the scenario as `--json` prints it."""
        return {
            "id": self.id,
            "setup": decode(self.setup),
            **self.frame.to_json(),
            "class": self.labels[0].cls,
            "tags": self.tags,
        }


def ad_hoc(setups: Sequence[bytes], frame: Frame, label: Label) -> list[Scenario]:
    """Return encoded setups as unfrozen scenarios, in the order given and without duplicates."""
    labels = (label,)
    by_id = dict(zip(frame.ids(setups), setups, strict=True))
    return [Scenario(identity, setup, frame, labels) for identity, setup in by_id.items()]


def unfrozen(subjects: Sequence[Scenario]) -> list[list[Scenario]]:
    """Group a press's ad-hoc setups by frame and labels. Return no groups for frozen scenarios.

    The subjects of one press are either all frozen or all ad hoc.
    """
    groups: dict[tuple[Frame, tuple[Label, ...]], list[Scenario]] = {}
    if subjects and not subjects[0].minted:
        for key, run in groupby(subjects, attrgetter("frame", "labels")):
            groups.setdefault(key, []).extend(run)
    return list(groups.values())
