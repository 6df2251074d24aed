"""Write the JSON Schemas of a bundle's YAML files into a folder, from the models that read them.

Rules that the models apply in code, such as shorthands, are added here. A test checks that the
schemas and the models agree.
"""

import json
import sys
from pathlib import Path
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from physics.core.claims.expressions import FORMS
from physics.inputs import schema

TEXTS = {"type": "array", "items": {"type": "string"}}


class Untitled(GenerateJsonSchema):
    """A schema generator that gives fields no titles."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        """Leave out every field's title, which would only repeat its name."""
        return False


def schema_of(model: Any, name: str) -> dict[str, Any]:
    """Return the schema that pydantic generates for the model of the file `name`.yaml."""
    generated = model.model_json_schema(schema_generator=Untitled)
    return {
        "$schema": Untitled.schema_dialect,
        **generated,
        "title": f"A physics bundle's {name}.yaml",
    }


def allow_shorthands(page: dict[str, Any], definition: str, *shorthands: Any) -> None:
    """Let one definition in a schema also be written in any of these shorthands."""
    page["$defs"][definition] = {"anyOf": [page["$defs"][definition], *shorthands]}


def require_any(*keys: str) -> dict[str, Any]:
    """Return a schema that requires at least one of the keys."""
    return {"anyOf": [{"required": [key]} for key in keys]}


def bundle() -> dict[str, Any]:
    """Return the schema of bundle.yaml."""
    page = schema_of(schema.BundlePage, "bundle")
    allow_shorthands(page, "Strategy", {"type": "string"})
    return page | {"required": ["carrier"]} | require_any("entry", "model")


def names() -> dict[str, Any]:
    """Return the schema of names.yaml, which may be empty."""
    page = schema_of(schema.NamesPage, "names")
    allow_shorthands(page, "Slot", page["$defs"]["Slot"]["properties"]["type"], TEXTS)
    allow_shorthands(page, "Typed", page["$defs"]["Typed"]["properties"]["type"])
    return page | {"type": ["object", "null"]}


def claims() -> dict[str, Any]:
    """Return the schema of claims.yaml, which may be empty."""
    page = schema_of(schema.ClaimsPage, "claims")
    page["$defs"]["Claim"] |= require_any(*(f for f in FORMS if f != "then"), "raises", "ends")
    page["$defs"]["Claim"]["dependentRequired"] = {"after": ["then"], "then": ["after"]}
    return page | {"type": ["array", "null"]}


for make in (bundle, names, claims):
    Path(sys.argv[1], f"{make.__name__}.json").write_text(json.dumps(make(), indent=2) + "\n")
