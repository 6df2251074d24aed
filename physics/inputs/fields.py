"""The parts that every schema is made of."""

from typing import Annotated, Any, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from physics.data.conversation import are_texts


def one_or_many(item: Any) -> BeforeValidator:
    """`a` stands for `[a]`."""

    def listed(value: Any) -> Any:
        return value if isinstance(value, list) else [value]

    return BeforeValidator(listed, json_schema_input_type=item | list[item])


def by_name(about: Any) -> BeforeValidator:
    return BeforeValidator(keyed, json_schema_input_type=dict[str, about | None] | list[str] | None)


def keyed(value: Any) -> Any:
    """`[a, b]` and `{a: , b: }` both stand for `{a: {}, b: {}}`."""
    if are_texts(value):
        value = dict.fromkeys(value)
    if isinstance(value, dict):
        return {name: {} if about is None else about for name, about in value.items()}
    return {} if value is None else value


Text: TypeAlias = Annotated[str, Field(pattern=r"\S")]
Words: TypeAlias = Annotated[list[Text], one_or_many(Text)]


class Page(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)
