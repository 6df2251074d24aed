"""Compare two shas or candidates. This reads the record, and runs nothing."""

from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from itertools import islice, takewhile, zip_longest
from operator import eq

from physics.core.candidate import Candidate
from physics.core.claims.commitments import stated_by
from physics.core.claims.explain import short_repr
from physics.core.encoding import Json, encode
from physics.core.storage.store import Store
from physics.core.trace import Trace
from physics.graveyard import diff_between
from physics.trace import Traces
from physics.views.contacts import last_results, last_traces

MOST_ALIGNED = 10_000
"""Longer lists are compared place by place, since aligning them can take quadratic time."""

CONTEXT_CHARACTERS = 20
_ABSENT: Json = object()


def compare(a: Candidate, b: Candidate, store: Store, *, limit: int | None, diff: bool) -> Json:
    """Return the differences in two candidates' files, claims and traces, up to `limit` of each.

    A claim here is any commitment. Traces are compared only on scenarios that both have run. With
    `diff`, the diff of the files is included.
    """
    trees = store.tree(a.tree), store.tree(b.tree)
    files, claims = _changes(*trees), _changes(*_commitments(a, b, store))
    scenarios = store.scenario_ids()
    first, second = (last_traces(side.bundle.id, scenarios, store) for side in (a, b))
    both = first.keys() & second.keys()
    changed = sorted(scenario for scenario in both if first[scenario] != second[scenario])
    traces = Traces(store)
    return {
        "a": a.id,
        "b": b.id,
        "files": [{"path": path, "change": change} for path, change in files[:limit]],
        "file_count": len(files),
        "claims": [{"id": label, "change": change} for label, change in claims[:limit]],
        "claim_count": len(claims),
        "traces": [_compare_traces(s, first[s], second[s], traces, limit) for s in changed[:limit]],
        "trace_count": len(changed),
        "compared": len(both),
        "unpressed": {"a": len(scenarios) - len(first), "b": len(scenarios) - len(second)},
        **({"diff": diff_between(*trees, store=store)} if diff else {}),
    }


def _commitments(a: Candidate, b: Candidate, store: Store) -> list[dict[str, Json]]:
    """Return, for each of two candidates, its claims, names and settings by label."""
    sides = [
        {commitment.label: commitment.value for commitment in stated_by(candidate)}
        for candidate in (a, b)
    ]
    first, second = (last_results(candidate.bundle, store) for candidate in (a, b))
    for side, results, other in zip(sides, (first, second), (second, first), strict=True):
        if other.tests:  # A test that has only moved is the same claim.
            side |= {name: i for name, (_, i) in results.tests.items() if i not in other.names}
    return sides


def _changes(before: Mapping[str, object], after: Mapping[str, object]) -> list[tuple[str, str]]:
    """Return each key that was removed, changed or added.

    Removals come first, so that a long list of additions cannot hide them.
    """
    kept = before.keys() & after.keys()
    groups = {
        "removed": before.keys() - kept,
        "changed": {key for key in kept if before[key] != after[key]},
        "added": after.keys() - kept,
    }
    return [(key, change) for change, keys in groups.items() for key in sorted(keys)]


def _compare_traces(scenario: str, a: str, b: str, traces: Traces, limit: int | None) -> Json:
    """Return the differences between two traces of one scenario."""
    found = _differences(_parts(traces.find(a)), _parts(traces.find(b)), "")
    shown = [{"at": at, "a": _shown(x), "b": _shown(y)} for at, x, y in islice(found, limit)]
    total = len(shown) + sum(1 for _ in found)
    return {"scenario": scenario, "a": a, "b": b, "differences": shown, "difference_count": total}


def _parts(trace: Trace) -> Json:
    """Return a trace as JSON for comparing, with its ending as one string."""
    return {**trace.to_json(), "ending": str(trace.ending)}


def _differences(a: Json, b: Json, at: str) -> Iterator[tuple[str, Json, Json]]:
    """Yield the path and both values of each smallest part in which two JSON values differ.

    Values are equal only if their bytes are, so 1.0 is not 1.
    """
    if a is _ABSENT or b is _ABSENT:
        yield at, a, b
    elif encode(a) == encode(b):
        return
    elif isinstance(a, dict) and isinstance(b, dict):
        # Keys that both have come first, since a changed outcome matters more than a new one.
        for key in sorted(a.keys() | b.keys(), key=lambda key: (key not in a, key)):
            inside = f"{at}[{short_repr(key)}]" if at else key
            yield from _differences(a.get(key, _ABSENT), b.get(key, _ABSENT), inside)
    elif isinstance(a, list) and isinstance(b, list):
        for in_a, in_b in _aligned_positions(a, b):
            sides = _ABSENT if in_a is None else a[in_a], _ABSENT if in_b is None else b[in_b]
            named = isinstance(sides[0], dict) and isinstance(sides[0].get("name"), str)
            name = f" {short_repr(sides[0]['name'])}" if named and at == "events" else ""
            yield from _differences(*sides, f"{at}[{in_b if in_a is None else in_a}{name}]")
    elif isinstance(a, str) and isinstance(b, str):
        alike = sum(takewhile(bool, map(eq, a, b)))
        start = max(0, alike - CONTEXT_CHARACTERS)
        yield f"{at}[{start}:]" if start else at, a[start:], b[start:]
    else:
        yield at, a, b


def _aligned_positions(a: list[Json], b: list[Json]) -> Iterator[tuple[int | None, int | None]]:
    """Yield pairs of positions to compare, aligned so that one insertion is one difference."""
    spans = [(0, len(a), 0, len(b))]
    if len(a) != len(b) and max(len(a), len(b)) <= MOST_ALIGNED:
        matcher = SequenceMatcher(None, list(map(encode, a)), list(map(encode, b)))
        spans = [code[1:] for code in matcher.get_opcodes() if code[0] != "equal"]
    for a_start, a_end, b_start, b_end in spans:
        yield from zip_longest(range(a_start, a_end), range(b_start, b_end))


def _shown(value: Json) -> str | None:
    """Return a value as short text, or None if it is absent from its side."""
    return None if value is _ABSENT else short_repr(value)
