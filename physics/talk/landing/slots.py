"""Fill an intent's slots from a text."""

from collections.abc import Mapping

import regex

from physics.core.encoding import Json
from physics.core.errors import Refusal
from physics.talk.landing.dates import dates_in
from physics.talk.landing.mentions import Mention, Phrases
from physics.talk.landing.numbers import amounts_in, numbers_in

PATTERN_S = 2
"""A pattern that takes this long on one text is backtracking without end."""

_KINDS = ("pattern", "date", "amount", "values", "number")
"""Slots are filled in this order, the most specific first.

Words that one takes are not offered again.
"""

_BETWEEN_CUE_AND_VALUE = regex.compile(r"[\s:=#]*(?:(?:the|an?|my|is|of)\s+)*", regex.IGNORECASE)


def fill(slots: Mapping[str, Json], text: str) -> dict[str, Mention]:
    """Return the first mention in a text that fits each slot, for the slots that have one.

    No two slots take the same words. A slot whose first mention cannot be read is left out.
    """
    filled: dict[str, Mention] = {}
    for name in sorted(slots, key=lambda name: (*_precedence(slots[name]), name)):
        slot = slots[name]
        for mention in _mentions(name, slot, text):
            if not mention.overlaps(filled.values()) and _is_cued(mention, slot, text):
                filled[name] = mention
                break
    return {name: filled[name] for name in sorted(filled) if filled[name].value is not None}


def _kind(slot: Json) -> str:
    """Return what fills a slot: `number`, `date`, `amount`, `values` or `pattern`."""
    return str(slot.get("type") or ("values" if "values" in slot else "pattern"))


def _precedence(slot: Json) -> tuple[bool, int]:
    """Return a sort key that puts slots with `after` first, and then the more specific kinds."""
    return "after" not in slot, _KINDS.index(_kind(slot))


def _mentions(name: str, slot: Json, text: str) -> list[Mention]:
    """Return the mentions in a text that are of a slot's kind."""
    decimal = slot.get("decimal", ".")
    match _kind(slot):
        case "pattern":
            return _matches(name, slot["pattern"], text)
        case "date":
            return dates_in(text, slot.get("order"))
        case "amount":
            return amounts_in(text, decimal, slot.get("currencies", {}))
        case "values":
            return Phrases(slot["values"]).find(text)
    # The 3 of "3 March" and the 5 of "$5" are not numbers, even where no slot wants them.
    others = [*dates_in(text, None), *amounts_in(text, decimal, {})]
    return [number for number in numbers_in(text, decimal) if not number.overlaps(others)]


def _matches(name: str, pattern: str, text: str) -> list[Mention]:
    """Return a mention for each match of a slot's pattern in a text.

    Each value is the first group, or with no group the whole match. Refuse a pattern that is
    invalid or too slow.
    """
    try:
        compiled = regex.compile(pattern)
        matches = list(compiled.finditer(text, timeout=PATTERN_S))
    except regex.error as error:
        cause = f"The pattern of slot {name!r} cannot be used: {error}."
        raise Refusal(cause, "Fix it in names.yaml.") from None
    except TimeoutError:
        raise Refusal(
            f"The pattern of slot {name!r} did not finish in {PATTERN_S} s on one text.",
            "In names.yaml, rewrite it so that no repeat holds another repeat or a choice.",
        ) from None
    group = min(1, compiled.groups)
    return [Mention(m.start(group), m.end(group), m[group]) for m in matches if m[group]]


def _is_cued(mention: Mention, slot: Json, text: str) -> bool:
    """Return whether a mention follows one of the slot's `after` phrases, if the slot has any."""
    return "after" not in slot or any(
        cue.end <= mention.start and _BETWEEN_CUE_AND_VALUE.fullmatch(text, cue.end, mention.start)
        for cue in Phrases(dict.fromkeys(slot["after"], ())).find(text)
    )
