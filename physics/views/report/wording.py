"""Write values and claims as text, since a browser's JSON rounds big integers and refuses NaN."""

import json
from itertools import islice

from physics.core.bounds import Bound
from physics.core.encoding import Json, with_any_integer
from physics.core.state import Commitment
from physics.core.test_results import identity_of
from physics.core.words import truncate
from physics.views.lines import as_requirement

VALUE_CHARACTERS = 2000
FIELD_CHARACTERS = 400
FIELDS = 40

_write = json.JSONEncoder(ensure_ascii=False).encode


def value_text(value: Json, limit: int = VALUE_CHARACTERS) -> str:
    """Return a value as JSON, cut to `limit` characters."""
    return truncate(with_any_integer(_write, value), limit)


def fields_text(value: Json) -> str:
    """Write a mapping with a line for each key, so that one long value hides no other."""
    if not (value and isinstance(value, dict)):
        return value_text(value)
    lines = [
        f"{truncate(key, FIELD_CHARACTERS)}: {value_text(item, FIELD_CHARACTERS)}"
        for key, item in islice(value.items(), FIELDS)
    ]
    if len(value) > FIELDS:
        lines.append(f"… and {len(value) - FIELDS:,} more keys")
    return "\n".join(lines)


def kind_of(commitment: Commitment) -> str:
    """Return whether a commitment is a `claim`, a `name`, a `setting` or a `world`."""
    return "claim" if isinstance(commitment.value, dict) else commitment.label.partition(":")[0]


def statement(commitment: Commitment, *, unlike: Commitment | None = None) -> list[str]:
    """Return lines that say what a commitment requires, marking code that differs from `unlike`."""
    if kind_of(commitment) == "world":
        return ["the fixtures that it builds now" if unlike else "the fixtures that it built"]
    if kind_of(commitment) == "name":
        return [f"one of the {commitment.value}"]
    if kind_of(commitment) != "claim":
        return [value_text(commitment.value)]
    if bound := Bound.of(commitment.value):
        return [
            bound.says,
            *(f"reads {path}, as {digest}" for path, digest in bound.settings.items()),
        ]
    fields = {
        "says": commitment.value.get("says"),
        **commitment.value.get("predicates", {}),
        **commitment.value,
    }
    fields["says"] = as_requirement(fields["says"])
    lines = [
        line
        for key, value in fields.items()
        if value and key not in ("id", "predicates", "values", "derive", "test")
        for line in f"{key}: {value if isinstance(value, str) else value_text(value)}".splitlines()
    ]
    if identity_of(commitment):
        lines.append("the test as it is now" if unlike else "the test, and all that it reaches")
    before = unlike.value.get("derive", {}) if unlike else {}
    for path, identity in commitment.value.get("derive", {}).items():
        edited = ", edited" if before.get(path, identity) != identity else ""
        lines.append(f"reaches derive/{path}{edited}")
    return lines
