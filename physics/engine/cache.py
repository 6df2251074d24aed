"""What a command has worked out already. The ledger is the cache of contacts; this is the rest."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from physics.engine.installed import Installed

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Cache:
    installed: Installed
    built: dict[str, bytes] = field(default_factory=dict)
    """The files that builds have left, by id. They are in no store."""
    _made: dict[Hashable, Any] = field(default_factory=dict)

    def once(self, key: Hashable, make: Callable[[], _Value]) -> _Value:
        if key not in self._made:
            self._made[key] = make()
        made: _Value = self._made[key]
        return made
