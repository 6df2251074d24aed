"""Where one text asks for several things: in sentences, and in clauses of one sentence."""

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
"""What this intent's slots would take from that passage."""

MOST_SENTENCES = 8
"""A text of more is read only as a whole, which bounds the work on it."""

MOST_JOINTS = 4
"""So is a sentence of more. Every run of its clauses is encoded."""

LONGEST_CUT = 1000
"""And one of more characters."""

SENTENCE_SHARE = 0.35
"""A sentence with less than this share of the whole text's support is background, not a request."""

CLAUSE_SHARE = 0.5
"""The same for a clause, of its sentence's."""

ASIDE_SHARE = 1.1
"""And for one that is seldom a request: set off only by a comma, or of a word or two."""

_SENTENCE_BREAK = re.compile(
    r"(?<=[!?;\n])\s+|\n|(?<=\w{4}\.)\s+(?!\d)|(?<=\.)\s+(?=[A-Z])|(?<=[\u3002\uff01\uff1f\uff1b])"
)
_JOINING = (
    "and|also|then|plus|as well as|after that|before you|&"
    "|und|dann|et|puis|y|luego|e|poi|en|og|och|dan|ve|\u0438"
)
"""Not `but`: what comes before it is most often what the caller does not ask for."""
_COMMA = r"(?:,(?!\d)|[\uff0c\u3001\u060c])"
_JOINT = re.compile(
    rf"(?:{_COMMA}|\s(?:{_JOINING})(?=[\s,]))(?:,|\s+(?:{_JOINING})(?=[\s,]))*", re.IGNORECASE
)


def requests_in(
    text: str, choose: Callable[[str], "Meaning"], slots: Slots
) -> tuple[list[Request], tuple[str, ...]]:
    """Each intent that is meant, and where; and the names nearest to the whole, if it means none.

    If only one intent is meant, by the whole or by a sentence, the whole text means it.
    """
    meaning = cache(lambda span: choose(text[slice(*span)]))
    whole, parts = meaning(everything := _trimmed(text, 0, len(text))), list[Request]()
    if not whole.is_clear and len(sentences := _sentences(text)) <= MOST_SENTENCES:
        for span in sentences:
            if clauses := _clauses(text, span, meaning):
                parts += [(name, clause) for clause in clauses for name in meaning(clause).meant]
            elif meaning(span).support >= SENTENCE_SHARE * whole.support:
                parts += [(name, span) for name in meaning(span).meant]
    if len(names := {name for name, _ in parts}) < 2:
        parts = [(name, everything) for name in whole.meant or names]
    parts = [(n, s) for n, span in parts for s in _repeats(text, n, span, meaning, slots) or [span]]
    return parts, () if parts else whole.nearest


def _clauses(text: str, sentence: Span, meaning: Choose) -> list[Span]:
    """The sentence, cut so that each part means another intent than the last; or nothing."""

    def are_two(first: Span, second: Span) -> bool:
        is_bare = re.fullmatch(rf"\s*{_COMMA}\s*", text[first[1] : second[0]])
        for start, end in first, second:
            is_an_aside = is_bare or len(text[start:end].split()) < 3
            least = (ASIDE_SHARE if is_an_aside else CLAUSE_SHARE) * meaning(sentence).support
            if not meaning((start, end)).meant or meaning((start, end)).support < least:
                return False
        return meaning(first).meant != meaning(second).meant

    return [] if meaning(sentence).is_clear else _cut(text, sentence, [_JOINT], are_two, meaning)


def _repeats(text: str, name: str, request: Span, meaning: Choose, slots: Slots) -> list[Span]:
    """The request, cut so that each part asks it anew, with another value in a slot; or nothing."""

    def are_two(first: Span, second: Span) -> bool:
        these, those = slots(name, first), slots(name, second)
        differ = any(these[slot] != those[slot] for slot in these.keys() & those.keys())
        return differ and name in meaning(first).meant and name in meaning(second).meant

    return _cut(text, request, [_JOINT, _SENTENCE_BREAK], are_two, meaning)


def _cut(
    text: str,
    span: Span,
    patterns: list[re.Pattern[str]],
    are_two: Callable[[Span, Span], bool],
    meaning: Choose,
) -> list[Span]:
    """Of the cuts that hold, one with the most parts; and of those, with the most support."""
    if span[1] - span[0] > LONGEST_CUT:
        return []
    joints = sorted(joint.span() for each in patterns for joint in each.finditer(text, *span))
    for count in range(len(joints), 0, -1) if len(joints) <= MOST_JOINTS else ():
        tried = _cuts(text, span, joints, count)
        if cuts := [spans for spans in tried if all(starmap(are_two, pairwise(spans)))]:
            return max(cuts, key=lambda spans: sum(min(1, meaning(s).support) for s in spans))
    return []


def _cuts(text: str, sentence: Span, joints: list[Span], count: int) -> Iterator[list[Span]]:
    for chosen in combinations(joints, count):
        edges = [sentence[0], *(edge for joint in chosen for edge in joint), sentence[1]]
        yield [_trimmed(text, *span) for span in zip(edges[::2], edges[1::2], strict=True)]


def _sentences(text: str) -> list[Span]:
    edges = [0, *(gap.end() for gap in _SENTENCE_BREAK.finditer(text)), len(text)]
    spans = (_trimmed(text, start, end) for start, end in pairwise(edges))
    return [(start, end) for start, end in spans if start < end]


def _trimmed(text: str, start: int, end: int) -> Span:
    passage = text[start:end]
    return end - len(passage.lstrip()), start + len(passage.rstrip())
