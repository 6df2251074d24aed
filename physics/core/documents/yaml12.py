"""YAML as version 1.2 reads it, into JSON values that remember their lines.

PyYAML parses; its own constructor is not used, because that follows YAML 1.1 (`no` is false,
`1:30` is ninety), lets a repeated key win in silence, and recurses without a limit.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import yaml

from physics.core.documents.text import require_unfenced
from physics.core.encoding import MAX_DEPTH, Json, decode
from physics.core.errors import Refusal

MAX_ALIASED = 10_000_000
"""A file's aliases may expand to this many characters in all.

An alias bomb passes it within a few lines.
"""

_KEYWORDS: dict[str, Json] = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
_NUMBER = re.compile(
    r"(?P<integer>[-+]?[0-9]+)|(?P<based>0o[0-7]+|0x[0-9a-fA-F]+)"
    r"|(?P<float>[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?)"
    r"|(?P<special>[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))"
)
_SURROGATE_ESCAPE = re.compile(r"\\(u|U0000)[dD][89a-fA-F]")
_ESCAPED_PAIR = re.compile(r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")
_ODD_SPACE = re.compile(r"(?m)^ *(- )?(-|[\w-]+:)?\u00a0")
_TOO_DEEP = f"nesting passes the limit of {MAX_DEPTH} levels."
_TEXT_TAG = "tag:yaml.org,2002:str"

RepeatableKeys: TypeAlias = Mapping[str, Callable[..., Json]]
"""This maps each key that may be repeated to the function that picks one of its numbers."""
_NO_REPEATS: RepeatableKeys = {}


@dataclass(slots=True)
class Node:
    """A YAML value with its line, and a node for each of its parts."""

    value: Json
    line: int
    size: int = 1
    """The value has about this many characters once its aliases are expanded."""
    height: int = 0
    """The value has this many levels of nesting."""
    parts: dict[str | int, "Node"] = field(default_factory=dict)

    def line_of(self, path: Sequence[str | int]) -> int:
        """Return the line of the deepest part of `path` that exists."""
        if path and path[0] in self.parts:
            return self.parts[path[0]].line_of(path[1:])
        return self.line


def read_one(text: str, name: str, repeatable: RepeatableKeys = _NO_REPEATS) -> Node:
    """Parse a file that holds one YAML document. An empty file gives a node of None.

    Refusals call the file `name`. A repeated key is refused unless it is in `repeatable` and both
    of its values are numbers. Its function there then picks one.
    """
    require_unfenced(text, name)
    documents = read_all(text, name, repeatable)
    if len(documents) > 1:
        raise Refusal(f"{name}:{documents[1].line}: a second document starts.", "Remove the `---`.")
    return documents[0] if documents else Node(None, 1)


def read_all(text: str, name: str, repeatable: RepeatableKeys = _NO_REPEATS) -> list[Node]:
    """Parse every document of a YAML file that is not empty, or refuse with the line at fault."""
    # libyaml is ten times as fast, and cannot read an escaped surrogate.
    fast = yaml.__with_libyaml__ and not _SURROGATE_ESCAPE.search(text)
    try:
        events = yaml.parse(text, yaml.CSafeLoader) if fast else _with_pairs_joined(text)
        reader = _Reader(events, name, repeatable)
        return [node for node in reader.documents() if node.value is not None]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        if "nesting depth" in str(error.problem):  # libyaml looks ahead, and met its own limit.
            raise Refusal(f"{name}:{line}: {_TOO_DEEP}", "Flatten it.") from None
        if space := _ODD_SPACE.search(text):
            cause = f"{name}:{text.count(chr(10), 0, space.end()) + 1}: YAML needs a plain space"
            raise Refusal(f"{cause}, and this line has a no-break one.", "Type it again.") from None
        start = error.context_mark.line + 1 if error.context_mark else line
        context = f" ({error.context} from line {start})" if error.context else ""
        raise Refusal(
            f"{name}:{line}: this is not YAML: {error.problem}{context}.",
            "Indent with spaces, and quote text that holds `: ` or starts with a quote or bracket.",
        ) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, text.find(chr(error.character))) + 1
        raise Refusal(f"{name}:{line}: {error.reason}.", "Remove or escape it.") from None


def _with_pairs_joined(text: str) -> Iterator[Any]:
    """Yield PyYAML's events, with each escaped surrogate pair joined into one character.

    YAML 1.2 reads such a pair as one character, as JSON does. PyYAML makes it two.
    """
    events: Iterator[Any] = yaml.parse(text, yaml.SafeLoader)
    for event in events:
        if getattr(event, "style", None) == '"':
            pairs = _ESCAPED_PAIR.findall(text, event.start_mark.index, event.end_mark.index)
            for pair in set(pairs):
                halves = chr(int(pair[2:6], 16)) + chr(int(pair[8:], 16))
                event.value = event.value.replace(halves, decode(f'"{pair}"'.encode()))
        yield event


class _Reader:
    """A builder of nodes from PyYAML's events, which limits nesting and the size of aliases."""

    def __init__(self, events: Iterator[Any], name: str, repeatable: RepeatableKeys) -> None:
        """Take a file's events, its name for refusals, and the keys that may be repeated in it."""
        self.events = events
        self.repeatable = repeatable
        self.name = name
        self.anchors: dict[str, Node] = {}
        self.aliased = 0

    def documents(self) -> Iterator[Node]:
        """Yield the root node of each document."""
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                yield self.node(next(self.events), 0)

    def refusal(self, event: Any, cause: str, hint: str) -> Refusal:
        """Return a refusal that names the file and the event's line."""
        return Refusal(f"{self.name}:{event.start_mark.line + 1}: {cause}", hint)

    def node(self, event: Any, depth: int) -> Node:
        """Build the node that starts with this event, consuming the events of its parts."""
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event, depth)
        if event.tag not in (None, _TEXT_TAG):
            raise self.refusal(event, f"the tag {event.tag} is not supported.", "Quote the value.")
        if isinstance(event, yaml.ScalarEvent):
            quoted = event.style or event.tag
            value = event.value if quoted else _resolve(event.value)
            node = Node(value, line, size=len(event.value) + 1)
        else:
            self.require_depth(event, depth + 1)
            if isinstance(event, yaml.SequenceStartEvent):
                items = [self.node(item, depth + 1) for item in self.until(yaml.SequenceEndEvent)]
                node = Node([item.value for item in items], line, parts=dict(enumerate(items)))
            else:
                parts = self.mapping(depth + 1)
                node = Node({key: part.value for key, part in parts.items()}, line, parts=parts)
            node.size += sum(len(str(key)) + part.size for key, part in node.parts.items())
            node.height = 1 + max((part.height for part in node.parts.values()), default=0)
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def until(self, end: type) -> Iterator[Any]:
        """Yield events up to the next one of type `end`, which is consumed."""
        while not isinstance(event := next(self.events), end):
            yield event

    def mapping(self, depth: int) -> dict[str | int, Node]:
        """Read a mapping's nodes by key, applying `<<` merges and refusing repeated keys.

        A `repeatable` key with two numbers is not refused: its function picks one.
        """
        parts: dict[str | int, Node] = {}
        merged: dict[str | int, Node] = {}
        for event in self.until(yaml.MappingEndEvent):
            key, part = self.node(event, depth), self.node(next(self.events), depth)
            if not isinstance(key.value, str):
                raise self.refusal(event, f"the key {key.value!r:.40} is not text.", "Quote it.")
            both = (parts[key.value].value, part.value) if key.value in parts else ()
            if both and key.value in self.repeatable and {*map(type, both)} <= {int, float}:
                parts[key.value].value = self.repeatable[key.value](both)
                continue
            if both:
                cause = f"the key {key.value!r} is already on line {parts[key.value].line}."
                raise self.refusal(event, cause, "Keep one of them.")
            if key.value == "<<" and not getattr(event, "style", True):
                for source in part.parts.values() if isinstance(part.value, list) else [part]:
                    if not isinstance(source.value, dict):
                        raise self.refusal(event, "only mappings can be merged.", "Quote the `<<`.")
                    merged = {**source.parts, **merged}
            else:
                parts[key.value] = Node(part.value, key.line, part.size, part.height, part.parts)
        return {**merged, **parts}

    def alias(self, event: Any, depth: int) -> Node:
        """Return the node that an alias names, and count its size against `MAX_ALIASED`.

        Refuse an unknown anchor, and an alias that passes the limit on size or on depth.
        """
        if (node := self.anchors.get(event.anchor)) is None:
            raise self.refusal(event, f"*{event.anchor} names no finished anchor.", "Quote it.")
        self.aliased += node.size
        if self.aliased > MAX_ALIASED:
            cause = f"aliases expand past the limit of {MAX_ALIASED:,} characters."
            raise self.refusal(event, cause, "Write the data out, or build it in a world.")
        self.require_depth(event, depth + node.height)
        return node

    def require_depth(self, event: Any, depth: int) -> None:
        """Refuse a value that is nested more deeply than the stores can hold."""
        if depth > MAX_DEPTH + 1:  # The list or page that holds a setup adds one level.
            raise self.refusal(event, _TOO_DEEP, "Flatten it.")


def _resolve(text: str) -> Json:
    """Return the null, boolean, number or string that an unquoted scalar means in YAML 1.2."""
    if text in _KEYWORDS:
        return _KEYWORDS[text]
    number = _NUMBER.fullmatch(text)
    match number and number.lastgroup:
        case "integer":
            magnitude = decode((text.lstrip("+-0") or "0").encode())
            return -magnitude if text[0] == "-" else magnitude
        case "based":
            return int(text, 0)
        case "float":
            return float(text)
        case "special":
            return float(text.replace(".", ""))
    return text
