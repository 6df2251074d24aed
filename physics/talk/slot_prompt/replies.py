"""Make the JSON schema of a bundle's replies, and read a reply that should follow it."""

import json
from collections.abc import Mapping
from typing import NoReturn

from physics.core.bundle import Names
from physics.core.encoding import Json, require_plain
from physics.core.trace import Event
from physics.core.words import truncate

QUOTED_CHARACTERS = 200
"""A delta shows this much of a schema's complaint. The trace has the whole reply."""

_TYPES = {"text": "string", "number": "number", "integer": "integer", "boolean": "boolean"}
_NULL = {"type": "null"}


class Unreadable(ValueError):
    """A model's reply cannot be read. The message says why."""


def schema_for(names: Names) -> Json:
    """Return the JSON schema of a reply with these acts and values.

    It keeps to what strict endpoints accept: closed objects, in which every key is required.
    """
    parts = {}
    if names.acts:
        acts = [_act_schema(name, about) for name, about in sorted(names.acts.items())]
        parts["acts"] = {"type": "array", "items": {"anyOf": acts}}
    if names.values:
        parts["values"] = _fields_schema(names.values)
    return _object_schema({**parts, "say": {"type": "string"}})


def _act_schema(name: str, about: Json) -> Json:
    """Return the schema of one act, with its name and its slots."""
    slots = {"slots": _fields_schema(about["slots"])} if about.get("slots") else {}
    return _object_schema({"name": {"type": "string", "enum": [name]}, **slots})


def _fields_schema(fields: Mapping[str, Json]) -> Json:
    """Return the schema of an object that has these slots or values, sorted by name."""
    return _object_schema({name: _field_schema(about) for name, about in sorted(fields.items())})


def _field_schema(about: Json) -> Json:
    """Return the schema of one slot or value. One with no type may be any scalar or null."""
    kind = about.get("type")
    if kind is None:
        return {"anyOf": [{"type": "string"}, {"type": "number"}, {"type": "boolean"}, _NULL]}
    schema = {"type": "string", "enum": kind} if isinstance(kind, list) else {"type": _TYPES[kind]}
    return {"anyOf": [schema, _NULL]} if about.get("optional") else schema


def _object_schema(properties: Mapping[str, Json]) -> Json:
    """Return the schema of an object that has exactly these properties."""
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


class Reader:
    """A validator of replies against the schema, since not every endpoint enforces it.

    An act or value that the bundle does not name passes, so that it becomes an uncitable delta and
    reaches residue.
    """

    def __init__(self, schema: Json) -> None:
        """Build a validator from the schema, loosened to accept acts and values that it lacks."""
        from jsonschema import Draft202012Validator

        parts = schema["properties"]
        known_acts = [
            {"if": {"properties": {"name": act["properties"]["name"]}}, "then": act}
            for act in (parts["acts"]["items"]["anyOf"] if "acts" in parts else ())
        ]
        any_act = {
            "type": "object",
            "properties": {"name": {"type": "string"}, "slots": {"type": "object"}},
            "required": ["name"],
            "allOf": [True, *known_acts],
        }
        lenient = {
            "acts": {"type": "array", "items": any_act},
            "values": {**parts.get("values", {}), "type": "object", "additionalProperties": True},
        }
        self._validator = Draft202012Validator({**schema, "properties": parts | lenient})

    def events(self, reply: Json) -> list[Event]:
        """Return a reply's events: values, then acts, then what is said. A null value is left out.

        Raise `Unreadable` if the reply departs from the schema.
        """
        if error := next(self._validator.iter_errors(reply), None):
            problem = truncate(f"at {error.json_path}, {error.message}", QUOTED_CHARACTERS)
            raise Unreadable(f"departs from the schema {problem}")
        values = sorted(reply.get("values", {}).items())
        return [
            *(Event("value", name, value) for name, value in values if value is not None),
            *(Event("act", act["name"], act.get("slots", {})) for act in reply.get("acts", ())),
            *([Event("utterance", None, reply["say"])] if reply["say"] else []),
        ]


def parse_reply(raw: str) -> Json:
    """Parse a model's text as plain JSON, or raise `Unreadable`."""

    def refuse(constant: str) -> NoReturn:
        """Reject `NaN` and `Infinity`, which Python's parser would accept."""
        raise ValueError(f"{constant} is no JSON value")

    if not raw.strip():
        raise Unreadable("is empty")
    try:
        reply = json.loads(raw, parse_constant=refuse)
        require_plain(reply)
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"is not JSON ({error})") from None
    return reply
