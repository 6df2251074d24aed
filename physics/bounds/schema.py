"""The key `bounds` of `bundle.yaml`: reading it, and writing tighter limits into its text."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self, TypeAlias

import yaml
from pydantic import Field, model_validator

from physics.bounds.settings import matcher
from physics.core import bounds
from physics.core.bounds import LIMITS
from physics.core.bundle import BUILT_IN
from physics.core.documents.text import as_text
from physics.core.documents.validate import Page, Text, Words
from physics.core.encoding import Json
from physics.core.errors import Refusal
from physics.core.review import Rule

MOST_BOUNDS = 100

Limit: TypeAlias = Annotated[float, Field(allow_inf_nan=False)]


class Bound(Page):
    """One entry of `bounds`, as it is written."""

    id: Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
    run: Text
    at_most: Limit | None = None
    at_least: Limit | None = None
    findings: Literal["sarif", "eslint", "lines"] | None = None
    noisy: bool = False
    derive: Words = Field(default_factory=list)

    @model_validator(mode="after")
    def _validate(self) -> Self:
        """Reject a bound whose keys contradict each other, or whose id or patterns are invalid."""
        if [self.at_most, self.at_least, self.findings].count(None) != 2:
            raise ValueError("a bound needs just one of: at_most, at_least, findings")
        if self.noisy and self.findings:
            raise ValueError("only a number can be `noisy`")
        if self.id in (*BUILT_IN, *Rule):
            raise ValueError(f"the id {self.id!r} is built in")
        matcher(*self.derive)
        return self

    def parsed(self) -> bounds.Bound:
        """Return the bound as physics uses it, with a whole-number limit as an integer."""
        limits = self.at_most, self.at_least
        most, least = (
            int(limit) if limit is not None and limit == int(limit) else limit for limit in limits
        )
        run, findings = self.run.strip(), self.findings or ""
        return bounds.Bound(self.id, run, most, least, findings, self.noisy, pins=self.derive)


Bounds: TypeAlias = Annotated[list[Bound], Field(max_length=MOST_BOUNDS)]


def merge_duplicates(written: Sequence[Bound], places: Sequence[str]) -> tuple[bounds.Bound, ...]:
    """Return the bounds sorted by id. If a merge left one with two limits, the tighter counts.

    Refuse two bounds with one id and different commands. `places` says where each was written, for
    that message.
    """
    found: dict[str, bounds.Bound] = {}
    for bound, place in zip(map(Bound.parsed, written), places, strict=True):
        if (other := found.setdefault(bound.id, bound)).version != bound.version:
            cause = f"{place}: the bound {bound.id!r} is there already, with another command."
            raise Refusal(cause, "Keep one of them, or rename this one.")
        if other.allows(bound.limit):
            found[bound.id] = bound
    return tuple(found[key] for key in sorted(found))


def with_limits(page: bytes, limits: Mapping[str, float]) -> bytes:
    """Return `bundle.yaml` with new limits for some bounds, by id.

    Only the numbers change, except that a line which a merge had doubled is removed.
    """
    text = as_text(page, "bundle.yaml")
    lines = text.splitlines(keepends=True)
    doubled: set[int] = set()
    seen: set[tuple[str, str]] = set()
    items = _entries(yaml.compose(text), "bounds")[0].value
    written = [(_entries(item, "id")[0].value, _entries(item, *LIMITS)) for item in items]
    for name, node in reversed(
        [(key, node) for key, nodes in written if key in limits for node in nodes]
    ):
        line, start, end = node.start_mark.line, node.start_mark.column, node.end_mark.column
        if lines[line][start] == "&":
            cause = f"bundle.yaml:{line + 1}: the limit of {name!r} is shared by an anchor."
            raise Refusal(cause, "Write the number itself in each bound.")
        lines[line] = f"{lines[line][:start]}{limits[name]}{lines[line][end:]}"
        if (name, lines[line].rstrip()) in seen:
            doubled.add(line)
        seen.add((name, lines[line].rstrip()))
    kept = "".join(line for number, line in enumerate(lines) if number not in doubled)
    return page.removesuffix(text.encode()) + kept.encode()


def _entries(mapping: Json, *keys: str) -> list[yaml.Node]:
    """Return the value nodes that a YAML mapping node has under any of these keys."""
    return [value for key, value in mapping.value if key.value in keys]
