"""The gate `runtime-equivalence`: how an output differs from the reference's."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from layout import CAUSES, EVENT_FIELDS, MOST_BRANCHES, READS, SCHEDULER, VARIANTS

# One fault repeats in many records and spoils every hash above them; more lines would add nothing.
MOST_MISMATCHES = 3
MOST_CHARACTERS_SHOWN = 60
FIELD_NAMES = (
    "turn",
    "first lane read",
    "second lane read",
    "third lane read",
    "lane written",
    "value",
    "first cause",
    "second cause",
    "third cause",
    "information flow",
    "scheduler",
)


def mismatches(given: dict[str, Any], out: Any, expected: dict[str, Any]) -> list[str]:
    """Describe the first differences. The list is empty only if `out` is exactly `expected`."""
    if same(out, expected):
        return []
    if not isinstance(out, dict) or out.keys() != expected.keys():
        return [f"out is {brief(out)}, expected the keys {sorted(expected)}"]
    found = in_cast(out, expected) if "state" in given else in_range(given, out, expected)
    return list(islice(found, MOST_MISMATCHES)) or list(in_value("out", out, expected))[:1]


def branch_ranges(start: int, count: int) -> list[range]:
    """Return the executions under each branch of a range's Merkle tree."""
    width = 1
    while width * MOST_BRANCHES < count:
        width *= 2
    end = start + count
    return [range(low, min(low + width, end)) for low in range(start, end, width)]


def same(actual: Any, expected: Any) -> bool:
    """Compare JSON values strictly: to `==` alone, 1.0 and True are both 1."""
    if actual != expected:
        return False
    if isinstance(expected, dict):
        return all(same(actual[key], value) for key, value in expected.items())
    return repr(actual) == repr(expected) or (
        isinstance(expected, list) and all(map(same, actual, expected))
    )


def in_cast(out: dict[str, Any], expected: dict[str, Any]) -> Iterator[str]:
    """Describe the differences in the answer for one cast."""
    yield from in_events("the cast", out["events"], expected["events"])
    yield from in_value("state", out["state"], expected["state"])


def in_range(given: dict[str, Any], out: dict[str, Any], expected: dict[str, Any]) -> Iterator[str]:
    """Describe the differences in the answer for a range: in whole records, or else in hashes."""
    yield from in_value("the number of records", out["records"], expected["records"])
    if alike(out["sample"], expected["sample"]):
        for item, right in zip(out["sample"], expected["sample"], strict=True):
            yield from in_sampled(item, right)
    if out["sample"] == expected["sample"] and alike(out["branches"], expected["branches"]):
        ranges = branch_ranges(given["start"], given["count"])
        for under, branch, right in zip(ranges, out["branches"], expected["branches"], strict=True):
            if branch != right:
                yield f"a record differs in executions {under[0]} to {under[-1]}"


def in_sampled(item: Any, expected: dict[str, Any]) -> Iterator[str]:
    """Describe the differences in the records of one execution."""
    if not alike(item, expected) or not alike(item["records"], expected["records"]):
        return
    for variant, record, right in zip(VARIANTS, item["records"], expected["records"], strict=True):
        if alike(record, right) and record != right:
            place = f"execution {expected['execution']} ({variant})"
            yield from in_events(place, record["events"], right["events"])
            if record["events"] == right["events"]:  # otherwise the lanes only follow from them
                yield from in_value(f"{place}, final lanes", record["lanes"], right["lanes"])


def in_events(place: str, events: Any, expected: list[list[int]]) -> Iterator[str]:
    """Describe the first event that differs, field by field. Later ones only follow from it."""
    if not isinstance(events, list):
        return
    for number, (event, right) in enumerate(zip(events, expected, strict=False), start=1):
        if event != right and alike(event, right):
            for field in range(EVENT_FIELDS):
                if event[field] != right[field]:
                    yield f"{place}: {describe_field(number, field, event[field], right)}"
            return
    if len(events) != len(expected):
        yield f"{place}: {len(events)} events, expected {len(expected)}"


def describe_field(number: int, field: int, actual: Any, expected: list[int]) -> str:
    """Say what is wrong with one field of an event, as an edge where the field is one."""
    edge = f"event {expected[field]} -> event {number}"
    if actual == 0 and CAUSES.start <= field < CAUSES.stop:
        lane = expected[READS][field - CAUSES.start]
        return f"missing causal edge {edge} through lane {lane}"
    if actual == 0 and field == SCHEDULER:
        return f"missing temporal edge {edge}"
    return f"event {number}'s {FIELD_NAMES[field]} is {brief(actual)}, expected {expected[field]}"


def in_value(place: str, actual: Any, expected: Any) -> Iterator[str]:
    """Describe each innermost difference between two JSON values."""
    if same(actual, expected):
        return
    if not alike(actual, expected):
        yield f"{place} is {brief(actual)}, expected {brief(expected)}"
        return
    for key in expected if isinstance(expected, dict) else range(len(expected)):
        yield from in_value(f"{place}[{key!r}]", actual[key], expected[key])


def alike(actual: Any, expected: Any) -> bool:
    """Say whether two values are lists of one length, or mappings with the same keys."""
    if isinstance(expected, dict):
        return isinstance(actual, dict) and actual.keys() == expected.keys()
    return isinstance(expected, list) and isinstance(actual, list) and len(actual) == len(expected)


def brief(value: Any) -> str:
    """Show a value in a few words' room."""
    text = repr(value)
    return text if len(text) <= MOST_CHARACTERS_SHOWN else text[:MOST_CHARACTERS_SHOWN] + "..."
