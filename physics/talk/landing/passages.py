"""Split a text that makes several requests into its sentences, and those into clauses."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import combinations, pairwise, starmap
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from physics.talk.landing.chooser import Meaning

Span: TypeAlias = tuple[int, int]
Request: TypeAlias = tuple[str, Span]
Choose: TypeAlias = Callable[[Span], "Meaning"]
Slots: TypeAlias = Callable[[str, Span], Mapping[str, object]]
"""Such a function returns the values that an intent's slots would take from a span."""

MOST_SENTENCES = 8
"""A text of more sentences is read only as a whole, which bounds the work on it."""

MOST_JOINTS = 4
"""A sentence with more conjunctions and commas is not split, as every run of clauses is encoded."""

LONGEST_CUT = 1000
"""A passage of more characters is not split."""

SENTENCE_SHARE = 0.35
"""A sentence with less than this share of the whole text's support is background, not a request."""

CLAUSE_SHARE = 0.5
"""A clause with less than this share of its sentence's support is not a request."""

ASIDE_SHARE = 1.1
"""A clause needs this share instead if only a comma sets it off, or if it has under three words."""

_SENTENCE_BREAK = re.compile(
    r"(?<=[!?;\n])\s+|\n|(?<=\w{4}\.)\s+(?!\d)|(?<=\.)\s+(?=[A-Z])|(?<=[\u3002\uff01\uff1f\uff1b])"
)
_JOINING = (
    "and|also|then|plus|as well as|after that|before you|&"
    "|und|dann|et|puis|y|luego|e|poi|en|og|och|dan|ve|\u0438"
)
"""These words join requests. `but` is left out, since what precedes it is seldom asked for."""
_COMMA = r"(?:,(?!\d)|[\uff0c\u3001\u060c])"
_JOINT = re.compile(
    rf"(?:{_COMMA}|\s(?:{_JOINING})(?=[\s,]))(?:,|\s+(?:{_JOINING})(?=[\s,]))*", re.IGNORECASE
)


def requests_in(
    text: str, choose: Callable[[str], "Meaning"], slots: Slots
) -> tuple[list[Request], tuple[str, ...]]:
    """Return each intent that a text means with its span, and the nearest names if it means none.

    If only one intent is meant, by the whole text or by a sentence, its span is the whole text.
    `choose` says what a passage means, and `slots` what an intent's slots would take from a span.
    """
    meaning = cache(lambda span: choose(text[slice(*span)]))
    everything = _trimmed(text, 0, len(text))
    whole = meaning(everything)
    parts: list[Request] = []
    if not whole.is_clear and len(sentences := _sentences(text)) <= MOST_SENTENCES:
        for span in sentences:
            if clauses := _clauses(text, span, meaning):
                parts += [(name, clause) for clause in clauses for name in meaning(clause).meant]
            elif meaning(span).support >= SENTENCE_SHARE * whole.support:
                parts += [(name, span) for name in meaning(span).meant]
    if len(names := {name for name, _ in parts}) < 2:
        parts = [(name, everything) for name in whole.meant or names]
    requests = []
    for name, span in parts:
        spans = _repeats(text, name, span, meaning, slots) or [span]
        requests += [(name, part) for part in spans]
    return requests, () if requests else whole.nearest


def _clauses(text: str, sentence: Span, meaning: Choose) -> list[Span]:
    """Split a sentence into clauses that each mean another intent than the last, or return []."""

    def are_two(first: Span, second: Span) -> bool:
        """Return whether two neighbouring clauses are well supported and mean different intents."""
        is_bare = re.fullmatch(rf"\s*{_COMMA}\s*", text[first[1] : second[0]])
        for start, end in first, second:
            is_an_aside = is_bare or len(text[start:end].split()) < 3
            least = (ASIDE_SHARE if is_an_aside else CLAUSE_SHARE) * meaning(sentence).support
            if not meaning((start, end)).meant or meaning((start, end)).support < least:
                return False
        return meaning(first).meant != meaning(second).meant

    return (
        []
        if meaning(sentence).is_clear
        else _best_split(text, sentence, [_JOINT], are_two, meaning)
    )


def _repeats(text: str, name: str, request: Span, meaning: Choose, slots: Slots) -> list[Span]:
    """Split a request into parts that each repeat it with another value in a slot, or return []."""

    def are_two(first: Span, second: Span) -> bool:
        """Return whether two neighbouring parts both mean the intent, and differ in a slot."""
        first_values, second_values = slots(name, first), slots(name, second)
        differ = any(
            first_values[slot] != second_values[slot]
            for slot in first_values.keys() & second_values.keys()
        )
        return differ and name in meaning(first).meant and name in meaning(second).meant

    return _best_split(text, request, [_JOINT, _SENTENCE_BREAK], are_two, meaning)


def _best_split(
    text: str,
    span: Span,
    patterns: list[re.Pattern[str]],
    are_two: Callable[[Span, Span], bool],
    meaning: Choose,
) -> list[Span]:
    """Split a span at matches of the patterns so that `are_two` holds between neighbours.

    The split with the most parts wins, and then the one with the most support. Return [] if none
    holds.
    """
    if span[1] - span[0] > LONGEST_CUT:
        return []
    joints = sorted(joint.span() for pattern in patterns for joint in pattern.finditer(text, *span))
    if len(joints) > MOST_JOINTS:
        return []
    for count in range(len(joints), 0, -1):
        tried = _splits(text, span, joints, count)
        if cuts := [spans for spans in tried if all(starmap(are_two, pairwise(spans)))]:
            return max(cuts, key=lambda spans: sum(min(1, meaning(s).support) for s in spans))
    return []


def _splits(text: str, sentence: Span, joints: list[Span], count: int) -> Iterator[list[Span]]:
    """Yield every way to split a span at exactly `count` of its joints."""
    for chosen in combinations(joints, count):
        edges = [sentence[0], *(edge for joint in chosen for edge in joint), sentence[1]]
        yield [_trimmed(text, *span) for span in zip(edges[::2], edges[1::2], strict=True)]


def _sentences(text: str) -> list[Span]:
    """Return the spans of a text's sentences."""
    edges = [0, *(gap.end() for gap in _SENTENCE_BREAK.finditer(text)), len(text)]
    spans = (_trimmed(text, start, end) for start, end in pairwise(edges))
    return [(start, end) for start, end in spans if start < end]


def _trimmed(text: str, start: int, end: int) -> Span:
    """Return a span without the white space at its ends."""
    passage = text[start:end]
    return end - len(passage.lstrip()), start + len(passage.rstrip())
