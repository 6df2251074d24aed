"""Fill the slots of a prompt template with a bundle's names, and with what each claim says."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from physics.core.bundle import DEFAULT_TEMPLATE, Bundle, Names
from physics.core.encoding import Json
from physics.core.errors import Refusal
from physics.core.words import did_you_mean

_SLOT = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_TURN = re.compile(r"\{\{\s*turn\s*\}\}")


class Prompt(NamedTuple):
    """A template, filled, and cut in two at `{{turn}}`."""

    system: str
    closing: str
    """This text ends each turn's message, where a small model heeds it best."""


def build_prompt(bundle: Bundle) -> Prompt:
    """Return the prompt that a bundle's template makes. Refuse a template with an unknown slot.

    A slot with nothing to list leaves no mark, not even its heading.
    """
    names = bundle.names
    template = _template(bundle)
    slots = {
        "intents": _section("The topics that callers raise:", _entries(names.intents)),
        "acts": _section("Your acts:", _entries(names.acts)),
        "values": _section("The values that you report:", _entries(names.values)),
        "claims": _section("Rules:", [claim.says for claim in bundle.claims]),
        "format": _format(names),
    }
    for slot in _SLOT.finditer(template):
        if slot[1] not in (*slots, "turn"):
            line = template.count("\n", 0, slot.start()) + 1
            cause = f"body/{bundle.entry}:{line} has the unknown slot {slot[1]!r}."
            raise Refusal(cause, did_you_mean(slot[1], [*slots, "turn"]))
    system, *after = _TURN.split(template.replace("\r\n", "\n"))
    if len(after) > 1:
        raise Refusal(f"body/{bundle.entry} has the slot 'turn' twice.", "Keep one.")
    return Prompt(_fill(system, slots), _fill("".join(after), slots))


def _fill(part: str, slots: Mapping[str, str]) -> str:
    """Substitute the slots in part of a template, and collapse runs of blank lines."""
    text = re.sub(r"\n{3,}", "\n\n", _SLOT.sub(lambda slot: slots[slot[1]], part)).strip()
    return text and f"{text}\n"


def _template(bundle: Bundle) -> str:
    """Return a bundle's template, or the default one if its body is empty and names no other.

    Refuse an entry that is missing, and a body that has files but no template.
    """
    if bundle.template is not None:
        return bundle.template
    if bundle.entry != DEFAULT_TEMPLATE:
        cause = f"the entry names body/{bundle.entry}, which is not there."
        raise Refusal(cause, "Add that file, or leave out `entry` for the default template.")
    if bundle.body:
        cause = f"body/{min(bundle.body)} would never be read."
        raise Refusal(cause, f"Call the template body/{DEFAULT_TEMPLATE}, or name it in `entry`.")
    return Path(__file__).with_name("default.md").read_text("utf-8")


def _section(heading: str, lines: list[str]) -> str:
    """Return a heading above a bulleted list of the lines, or "" if there are none."""
    return "\n- ".join([heading, *lines]) if lines else ""


def _entries(names: Mapping[str, Json]) -> list[str]:
    """Return a line of the prompt for each intent, act or value, sorted by name."""
    return [_entry(name, about) for name, about in sorted(names.items())]


def _entry(name: str, about: Json) -> str:
    """Format an intent, act or value for the prompt, with its type or slots and what it `says`."""
    if "type" in about:
        name += f" ({_kind(about)})"
    elif slots := about.get("slots"):
        name += f" ({'; '.join(_slot(*pair) for pair in sorted(slots.items()))})"
    return f"{name}: {about['says']}" if about.get("says") else name


def _slot(name: str, about: Json) -> str:
    """Return a slot's name for the prompt, followed by its type if it has one."""
    return f"{name}: {_kind(about)}" if isinstance(about, dict) and "type" in about else name


def _kind(about: Json) -> str:
    """Describe the type of a slot or value in words, for the prompt."""
    kind = about["type"]
    shown = f"one of {', '.join(map(str, kind))}" if isinstance(kind, list) else str(kind)
    return f"{shown}, or null" if about.get("optional") else shown


def _format(names: Names) -> str:
    """Return the instruction that shows the model the shape of its reply."""
    act: Json = {"name": "…"}
    if any(about.get("slots") for about in names.acts.values()):
        act["slots"] = {"…": "…"}
    shape = {
        **({"acts": [act]} if names.acts else {}),
        **({"values": dict.fromkeys(sorted(names.values), "…")} if names.values else {}),
        "say": "…",
    }
    lead = 'Reply with one JSON object and nothing else. "say" is a short answer to the caller.'
    return f"{lead}\n{json.dumps(shape, ensure_ascii=False)}"
