"""Where one text asks for several things: in sentences, and in clauses of one sentence."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import combinations, pairwise, starmap
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from physics.landing.chooser import Meaning

Span: TypeAlias = tuple[int, int]
Request: TypeAlias = tuple[str, Span]
Choose: TypeAlias = Callable[[Span], "Meaning"]

MOST_SENTENCES = 8
"""A text of more is read only as a whole, which bounds the work on it."""

MOST_JOINTS = 4
"""So is a sentence of more. Every run of its clauses is encoded."""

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
    "and|also|then|plus|but|as well as|after that|before you|&"
    "|und|dann|et|puis|y|luego|e|poi|en|og|och|dan|ve|\u0438"
)
_COMMA = r"(?:,(?!\d)|[\uff0c\u3001\u060c])"
_JOINT = re.compile(
    rf"(?:{_COMMA}|\s(?:{_JOINING})(?=[\s,]))(?:,|\s+(?:{_JOINING})(?=[\s,]))*", re.IGNORECASE
)


def requests_in(
    text: str, choose: Callable[[str], "Meaning"]
) -> tuple[list[Request], tuple[str, ...]]:
    """Each intent that is meant, and where; and the names nearest to the whole, if it means none.

    If only one intent is meant, by the whole or by a sentence, the whole text means it.
    """
    meaning = cache(lambda span: choose(text[slice(*span)]))
    whole, parts = meaning(everything := _trimmed(text, 0, len(text))), list[Request]()
    if not whole.is_clear and len(sentences := _sentences(text)) <= MOST_SENTENCES:
        for span in sentences:
            if clauses := _clauses(text, span, meaning):
                parts += clauses
            elif meaning(span).support >= SENTENCE_SHARE * whole.support:
                parts += [(name, span) for name in meaning(span).meant]
    if len(names := {name for name, _ in parts}) < 2:
        parts = [(name, everything) for name in whole.meant or names]
    return parts, () if parts else whole.nearest


def _clauses(text: str, sentence: Span, meaning: Choose) -> list[Request]:
    """The sentence, cut so that each part is a request of its own; or nothing.

    Of such cuts, one with the most parts is taken, and of those the one with the most support.
    """
    joints = [joint.span() for joint in _JOINT.finditer(text, *sentence)]
    if not 0 < len(joints) <= MOST_JOINTS or meaning(sentence).is_clear:
        return []

    def are_two(first: Span, second: Span) -> bool:
        is_bare = re.fullmatch(rf"\s*{_COMMA}\s*", text[first[1] : second[0]])
        for start, end in first, second:
            is_an_aside = is_bare or len(text[start:end].split()) < 3
            least = (ASIDE_SHARE if is_an_aside else CLAUSE_SHARE) * meaning(sentence).support
            if not meaning((start, end)).meant or meaning((start, end)).support < least:
                return False
        return meaning(first).meant != meaning(second).meant

    for count in range(len(joints), 0, -1):
        tried = _cuts(text, sentence, joints, count)
        if cuts := [spans for spans in tried if all(starmap(are_two, pairwise(spans)))]:
            best = max(cuts, key=lambda spans: sum(min(1, meaning(s).support) for s in spans))
            return [(name, span) for span in best for name in meaning(span).meant]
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
