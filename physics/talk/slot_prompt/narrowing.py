"""Narrow a schema to the few unions that Anthropic compiles, and restore the replies to it.

A field that may be null becomes a list, which is then empty. If it may be of several types too,
its item is JSON in a string. No key becomes optional, since those are limited as well.
"""

import json
from contextlib import suppress

from physics.core.encoding import Json

_AT_MOST_ONE = "One item, or none for null."
_AS_JSON = {"type": "string", "description": 'A JSON literal, such as "text", 3 or true.'}


def count_unions(schema: Json) -> int:
    """Count the `anyOf` unions in a schema, at any depth."""
    parts = [*schema.get("anyOf", ()), *schema.get("properties", {}).values()]
    if "items" in schema:
        parts.append(schema["items"])
    return int("anyOf" in schema) + sum(map(count_unions, parts))


def narrow_schema(schema: Json) -> Json:
    """Rewrite each nullable field of a schema as a list.

    Only the choice of an act stays a union.
    """
    match schema:
        case {"anyOf": [*kinds, {"type": "null"}]}:
            item = kinds[0] if len(kinds) == 1 else _AS_JSON
            return {"type": "array", "items": item, "description": _AT_MOST_ONE}
        case {"anyOf": acts}:
            return {"anyOf": [narrow_schema(act) for act in acts]}
        case {"items": item}:
            return {**schema, "items": narrow_schema(item)}
        case {"properties": fields}:
            return {**schema, "properties": {k: narrow_schema(v) for k, v in fields.items()}}
    return schema


def restore_reply(reply: Json, schema: Json) -> Json:
    """Convert a reply to `schema` or to `narrow_schema(schema)` into a reply to `schema`.

    Whatever fits neither is left as it is. Anthropic does not promise the capitals of a choice, so
    those are restored too.
    """
    match schema, reply:
        case {"anyOf": [*_, {"type": "null"}]}, []:
            return None
        case ({"anyOf": [kind, {"type": "null"}]}, [item] | item):
            return restore_reply(item, kind)
        case {"anyOf": [*_, {"type": "null"}]}, [str(text)]:
            return _literal(text)
        case {"anyOf": [{"properties": _}, *_] as acts}, {"name": str(name)}:
            by_name = {act["properties"]["name"]["enum"][0]: act for act in acts}
            return restore_reply(reply, by_name.get(restore_reply(name, {"enum": by_name}), {}))
        case {"enum": choices}, str():
            alike = [choice for choice in choices if choice.casefold() == reply.casefold()]
            return alike[0] if len(alike) == 1 else reply
        case {"items": item}, list():
            return [restore_reply(element, item) for element in reply]
        case {"properties": fields}, dict():
            return {key: restore_reply(part, fields.get(key, {})) for key, part in reply.items()}
    return reply


def _literal(text: str) -> Json:
    """Parse a text as a JSON scalar, or return it as it is if it is not one."""
    with suppress(ValueError, RecursionError):
        if not isinstance(value := json.loads(text, parse_constant=str), list | dict):
            return value
    return text
