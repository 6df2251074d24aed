"""The keys `hunt` and `fresh` of `bundle.yaml`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Self, TypeAlias

from pydantic import Field, model_validator

from physics.core import hunt
from physics.core.bundle import Bundle
from physics.core.documents.validate import Page, Text, Words, one_or_many
from physics.core.encoding import encode, plain
from physics.core.errors import Refusal
from physics.core.words import did_you_mean


class Strategy(Page):
    """A source of fresh setups in derive, with the world, hidden keys and tags that they get."""

    strategy: Text
    world: Text | None = None
    hide: Words = Field(default_factory=list)
    tags: Words = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _just_a_name(cls, written: Any) -> Any:
        """Expand a bare `MODULE.NAME` to `{strategy: MODULE.NAME}`."""
        return {"strategy": written} if isinstance(written, str) else written

    @model_validator(mode="after")
    def _hides_or_builds(self) -> Self:
        """Refuse `hide` together with `world`."""
        if self.world and self.hide:
            raise ValueError("a world decides what the body is given, so `hide` has no use with it")
        return self


Strategies: TypeAlias = Annotated[list[Strategy], one_or_many(Strategy)]
Fresh: TypeAlias = Annotated[int, Field(ge=0, le=hunt.MOST_FRESH)]


def with_strategies(
    bundle: Bundle, written: Sequence[Strategy], fresh: int, places: Mapping[str, str]
) -> Bundle:
    """Return the bundle with `hunt` and `fresh` set. Strategies are sorted, with no duplicates.

    Refuse `fresh` with no strategy, and a strategy that names no module of derive.
    """
    if fresh and not written:
        cause = f"{places['setting:fresh']}: `fresh` needs a strategy to draw setups with."
        raise Refusal(cause, "For `setups` in derive/draws.py, add: `hunt: draws.setups`.")
    parsed = (_parse_strategy(strategy, bundle, places["setting:hunt"]) for strategy in written)
    distinct = {(strategy.name, encode(plain(strategy))): strategy for strategy in parsed}
    return replace(bundle, hunt=tuple(distinct[key] for key in sorted(distinct)), fresh=fresh)


def _parse_strategy(written: Strategy, bundle: Bundle, place: str) -> hunt.Strategy:
    """Return a strategy with the ids of the files of derive that it and its world reach.

    Refuse, citing `place`, a name that is not MODULE.NAME for a module of derive.
    """
    modules = []
    for name in filter(None, [written.strategy, written.world]):
        module, *rest = name.split(".")
        if not (rest and all(map(str.isidentifier, rest))):
            cause = f"{place}: {name!r} is not MODULE.NAME."
            raise Refusal(cause, "For `setups` in derive/draws.py, write: draws.setups")
        if module not in bundle.reach:
            cause = f"{place}: there is no derive/{module}.py for {name}."
            raise Refusal(cause, did_you_mean(module, bundle.reach) or "Write it.")
        modules.append(module)
    return hunt.Strategy(
        name=written.strategy,
        world=written.world,
        hide=sorted(set(written.hide)),
        tags=sorted(set(written.tags)),
        derive={path: file.id for path, file in bundle.reached_by(modules).items()},
    )
