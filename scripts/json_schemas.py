"""Write the JSON Schemas of a bundle's YAML files into a folder, from the models that read them.

What the models decide in code, such as a shorthand, is added here. A test holds the two together.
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
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def of(model: Any, name: str) -> dict[str, Any]:
    found = model.model_json_schema(schema_generator=Untitled)
    return {"$schema": Untitled.schema_dialect, **found, "title": f"A physics bundle's {name}.yaml"}


def allow(page: dict[str, Any], part: str, *shorthands: Any) -> None:
    page["$defs"][part] = {"anyOf": [page["$defs"][part], *shorthands]}


def needing_one_of(*keys: str) -> dict[str, Any]:
    return {"anyOf": [{"required": [key]} for key in keys]}


def bundle() -> dict[str, Any]:
    page = of(schema.BundlePage, "bundle")
    allow(page, "Strategy", {"type": "string"})
    return page | {"required": ["carrier"]} | needing_one_of("entry", "model")


def names() -> dict[str, Any]:
    page = of(schema.NamesPage, "names")
    allow(page, "Slot", page["$defs"]["Slot"]["properties"]["type"], TEXTS)
    allow(page, "Typed", page["$defs"]["Typed"]["properties"]["type"])
    return page | {"type": ["object", "null"]}


def claims() -> dict[str, Any]:
    page = of(schema.ClaimsPage, "claims")
    page["$defs"]["Claim"] |= needing_one_of(*(f for f in FORMS if f != "then"), "raises", "ends")
    page["$defs"]["Claim"]["dependentRequired"] = {"after": ["then"], "then": ["after"]}
    return page | {"type": ["array", "null"]}


for make in (bundle, names, claims):
    Path(sys.argv[1], f"{make.__name__}.json").write_text(json.dumps(make(), indent=2) + "\n")
