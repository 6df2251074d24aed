"""The parts that every schema is made of."""

from typing import Annotated, Any, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def keyed(value: Any) -> Any:
    """`[a, b]` and `{a: , b: }` both stand for `{a: {}, b: {}}`."""
    if isinstance(value, list) and all(isinstance(name, str) for name in value):
        value = dict.fromkeys(value)
    if isinstance(value, dict):
        return {name: {} if about is None else about for name, about in value.items()}
    return {} if value is None else value


Text: TypeAlias = Annotated[str, Field(pattern=r"\S")]
Words: TypeAlias = Annotated[list[Text], BeforeValidator(listed, json_schema_input_type=Any)]


class Page(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)
