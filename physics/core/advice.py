"""Why some tests do not pass at adoption, where the cause is physics's own; and what to set."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from physics.core.encoding import Json
from physics.core.words import count, first_few

BODY, DERIVE = "project.body", "project.derive"
READS, ENV, NETWORK = "needs.reads", "needs.env", "needs.network"
"""The keys of `bundle.yaml` that advice names. The last word of each is a flag of `adopt`."""

TESTS_SHOWN = 3


@dataclass(frozen=True, order=True)
class Advice:
    cause: str
    key: str = ""
    """Empty if no setting helps."""
    value: str | bool = ""
    """What to add to the key's list; or its new value."""
    tests: tuple[str, ...] = ()
    """The names of tests, and of files that do not load. Empty if the tool does not even start."""
    tried: bool = False
    """Whether they were seen to pass with it, and with the other advice that names them."""

    def to_json(self) -> Json:
        return {**asdict(self), "tests": list(self.tests)}


def worded(advice: Sequence[Advice]) -> str:
    return "\n".join(["Some tests lack what physics keeps from them.", *_lines(advice)])


def _lines(advice: Sequence[Advice]) -> Iterator[str]:
    for each in advice:
        yield f"  {each.cause}"
        yield f"    which  {first_few(each.tests, TESTS_SHOWN) or 'the whole suite'}"
        if each.key:
            change = "true" if each.value is True else f"add {json.dumps(each.value)}"
            passing = f"run again with it, still confined: {count(len(each.tests), 'test')} passed"
            yield f"    set    {each.key}: {change}   ({passing if each.tried else 'not tried'})"
