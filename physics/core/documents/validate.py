"""The parts from which the schemas of YAML files are built, and validation against them.

A file that departs from its schema is refused with its line, the cause and a fix.
"""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, TypeAlias, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, RootModel, ValidationError

from physics.core.conversation import are_texts
from physics.core.documents.yaml12 import Node
from physics.core.errors import Refusal
from physics.core.words import did_you_mean

_Schema = TypeVar("_Schema", bound=BaseModel)


def one_or_many(item: Any) -> BeforeValidator:
    """Return a validator that lets a single item stand for a list of one."""

    def listed(value: Any) -> Any:
        """Wrap a value in a list, unless it is one."""
        return value if isinstance(value, list) else [value]

    return BeforeValidator(listed, json_schema_input_type=item | list[item])


def by_name(about: Any) -> BeforeValidator:
    """Return a validator for a mapping from names to the type `about`, or a list of names."""
    return BeforeValidator(keyed, json_schema_input_type=dict[str, about | None] | list[str] | None)


def keyed(value: Any) -> Any:
    """Expand `[a, b]` and `{a: , b: }` to `{a: {}, b: {}}`, and None to an empty mapping.

    Any other value is returned as it is.
    """
    if are_texts(value):
        value = dict.fromkeys(value)
    if isinstance(value, dict):
        return {name: {} if about is None else about for name, about in value.items()}
    return {} if value is None else value


Text: TypeAlias = Annotated[str, Field(pattern=r"\S")]
Words: TypeAlias = Annotated[list[Text], one_or_many(Text)]


class Page(BaseModel):
    """The base of every schema. It refuses unknown keys, and converts no types."""

    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)


def validated(schema: type[_Schema], document: Node, name: str) -> _Schema:
    """Return a document as an instance of its schema, or refuse it at its first error.

    `name` is what the refusal calls the file. An empty file counts as an empty mapping or list.
    """
    empty: object = [] if issubclass(schema, RootModel) else {}
    try:
        return schema.model_validate(empty if document.value is None else document.value)
    except ValidationError as failure:
        # A misspelt key also leaves the right one missing; the misspelling is the cause.
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
    path = error["loc"]
    where = f"{name}:{document.line_of(path)}"
    key = next((part for part in reversed(path) if isinstance(part, str)), None)
    hint = "Fix that line."
    match error["type"]:
        case "extra_forbidden":
            cause, hint = f"unknown key {key!r}", did_you_mean(str(key), _keys(schema, path[:-1]))
        case "missing":
            cause, hint = f"the key {key!r} is missing", "Add it."
        case "value_error":
            cause = error["msg"].removeprefix("Value error, ")
        case "string_type" if error["input"] is None:
            cause, hint = f"{key!r} is empty", "Give it a value."
        case "string_type":
            cause = f"{key!r} must be text, and YAML reads this as {error['input']!r:.60}"
            hint = "Put it in quotes."
        case "model_type" | "dict_type":
            cause = f"expected `key: value` pairs, and found {error['input']!r:.60}"
        case "list_type":
            cause, hint = "expected a list", "Start each item with `- `."
        case _:
            expected = error["msg"].removeprefix("Input ").removeprefix("String ")
            cause = f"{key!r} {expected}, and is {error['input']!r:.60}"
    raise Refusal(f"{where}: {cause}.", hint)


def _keys(schema: type[BaseModel], path: Sequence[str | int]) -> list[str]:
    """Return the keys that a schema allows at a path in its file."""
    fields = {field.alias or name: field for name, field in schema.model_fields.items()}
    if issubclass(schema, RootModel):
        path = ["root", *path]
    if not path:
        return list(fields)
    annotation = fields[str(path[0])].annotation
    in_collection = getattr(annotation, "__origin__", None) in (list, dict)
    rest = path[2:] if in_collection else path[1:]  # A collection's index or key is skipped too.
    return _keys(next(_schemas_in(annotation)), rest)


def _schemas_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """Yield the models that a type annotation mentions, at any depth."""
    for argument in get_args(annotation):
        yield from _schemas_in(argument)
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
