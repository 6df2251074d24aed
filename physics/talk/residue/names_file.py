"""Add an intent to `names.yaml`, and leave every other byte as its author wrote it."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Sequence

import yaml

from physics.core.documents.text import as_text
from physics.core.documents.validate import keyed
from physics.core.documents.yaml12 import read_one
from physics.core.errors import Refusal


def with_intent(page: bytes, path: str, name: str, examples: Sequence[str]) -> bytes:
    """Return the file's bytes with a new intent first under `intents`.

    The result is parsed again, and is refused if anything else has changed.
    """
    text = as_text(page, path)
    before = read_one(text, path).value or {}
    intents = {**keyed(before.get("intents")), name: {"examples": [*examples]}}
    try:
        start, end, new = _edit(text, name, examples)
        ending = "\r\n" if "\r\n" in text else "\n"
        text = text[:start] + re.sub("\r?\n", ending, new) + text[end:]
        after = read_one(text, path).value
        is_sound = {**after, "intents": keyed(after["intents"])} == {**before, "intents": intents}
    except (Refusal, yaml.YAMLError, KeyError, ValueError):
        is_sound = False
    if not is_sound:
        raise Refusal(
            f"{path} is laid out so that an intent cannot be added without changing more.",
            "Write `intents:` on a line of its own, with each intent indented below it as `NAME:`.",
        )
    mark = BOM_UTF8 if page.startswith(BOM_UTF8) else b""
    return mark + text.encode()


def _edit(text: str, name: str, examples: Sequence[str]) -> tuple[int, int, str]:
    """Return the start, end and replacement of the edit that adds an intent.

    The only text that is ever replaced is an empty value of `intents`. Raise `ValueError` if its
    value is anything else that cannot be added to.
    """
    root = yaml.compose(text, yaml.SafeLoader)
    if not isinstance(root, yaml.MappingNode):
        return _insert_below(text, len(text), f"intents:\n{_block(name, examples, 2)}")
    flow = f'{_quoted(name)}: {{"examples": [{", ".join(map(_quoted, examples))}]}}'
    value = next((value for key, value in root.value if key.value == "intents"), None)
    if (
        isinstance(value, yaml.MappingNode)
        and value.flow_style
        and (value.value or root.flow_style)
    ):
        return _insert_in_braces(text, value, flow)
    if root.flow_style:
        return _insert_in_braces(text, root, f'"intents": {{{flow}}}')
    indent = root.start_mark.column
    block = _block(name, examples, indent + 2)
    if value is None:
        return _insert_below(text, len(text), f"{' ' * indent}intents:\n{block}")
    start, end = value.start_mark.index, value.end_mark.index
    if isinstance(value, yaml.MappingNode) and value.value:
        key = next(key for key, node in root.value if node is value)
        block = _block(name, examples, value.value[0][0].start_mark.column)
        return _insert_below(text, key.end_mark.index, block)
    if text[start:end] not in ("", "~", "null", "{}", "[]"):
        raise ValueError("there is something to lose")
    at, _, block = _insert_below(text, end, block)
    return len(text[:start].rstrip(" ")), at, text[end:at] + block


def _insert_in_braces(text: str, mapping: yaml.MappingNode, entry: str) -> tuple[int, int, str]:
    """Return the edit that inserts an entry at the start of a mapping in braces."""
    at = text.index("{", mapping.start_mark.index) + 1
    return at, at, f"{entry}, " if mapping.value else entry


def _insert_below(text: str, position: int, lines: str) -> tuple[int, int, str]:
    """Return the edit that inserts lines below the line that holds a position."""
    at = text.find("\n", position) + 1 or len(text)
    if at > 0 and text[at - 1] != "\n":
        lines = "\n" + lines
    return at, at, lines


def _block(name: str, examples: Sequence[str], indent: int) -> str:
    """Format an intent and its examples as an indented block of YAML."""
    key = name if read_one(name, "a name").value == name else _quoted(name)
    lines = [f"{key}:", "  examples:", *(f"    - {_quoted(example)}" for example in examples)]
    return "".join(f"{' ' * indent}{line}\n" for line in lines)


def _quoted(text: str) -> str:
    """Quote a text for YAML, as JSON if it is printable, since PyYAML would escape an emoji."""
    if text.isprintable():
        return json.dumps(text, ensure_ascii=False)
    return yaml.dump(text, default_style='"', allow_unicode=True, width=1 << 30).rstrip("\n")
