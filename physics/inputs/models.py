"""The schema of `model` in `bundle.yaml`, and of the types in a model's replies."""

import re
from typing import Annotated, Any, Literal, TypeAlias, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, PlainValidator, model_validator

from physics.core import bundle
from physics.core.conversation import are_texts
from physics.core.documents.validate import Page, Text

MOST_SAMPLES = 50
"""Samples are limited because each is a whole press, with its own processes and ledger entry."""

MOST_CONCURRENCY = 64
"""Concurrency is limited because each running call has its own process and client."""

_Named: TypeAlias = Literal["text", "number", "integer", "boolean"]
TYPES = get_args(_Named)
_RESERVED_FIELDS = ("model", "messages", "system", "stream")
_DEFAULT = bundle.Model("", "")
_is_variable = re.compile("[A-Z_][A-Z0-9_]*").fullmatch


def _check_url(url: str) -> str:
    """Return a model's URL, or raise `ValueError` if it is not fit to be stored.

    It must be an http(s) address with no credentials or query, or a `$VARIABLE` that holds one.
    """
    if url.startswith("$") and _is_variable(url[1:]):
        return url
    parts = urlsplit(url)
    if parts.username or parts.password or parts.query:
        raise ValueError("`url` is stored, so it can have no password or query; use `url: $NAME`")
    is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    if not is_address or not re.fullmatch("[!-~]+", url):
        raise ValueError("`url` is neither an http(s) address nor a $VARIABLE that holds one")
    return url


def _check_key(name: str) -> str:
    """Return a variable's name, or raise `ValueError`, so that an API key is never stored."""
    if not _is_variable(name):
        raise ValueError("`key` is the name of a variable, such as OPENAI_API_KEY, never the key")
    return name


def _check_extra(fields: dict[str, Any]) -> dict[str, Any]:
    """Return a request's extra fields, or raise `ValueError` if physics sets one itself."""
    if taken := [name for name in _RESERVED_FIELDS if name in fields]:
        raise ValueError(f"`extra` cannot set `{taken[0]}`")
    return fields


def _check_type(written: Any) -> Any:
    """Return a type's name or a list of texts to choose from, or else raise `ValueError`."""
    is_choice = are_texts(written) and written
    if not is_choice and written not in TYPES:
        raise ValueError(f"`type` is one of {', '.join(TYPES)}, or a list of texts to choose from")
    return written


ValueType: TypeAlias = Annotated[
    Any, PlainValidator(_check_type, json_schema_input_type=_Named | list[str])
]


class Typed(Page):
    """The type of an act's slot, and whether the slot may be left out."""

    type: ValueType
    optional: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_shorthand(cls, written: Any) -> Any:
        """Expand `amount: number` to `amount: {type: number}`."""
        return written if isinstance(written, dict) else {"type": written}


class Model(Page):
    """The language model that the body calls, and how to reach it."""

    name: Text
    url: Annotated[str, AfterValidator(_check_url)]
    protocol: Literal["openai", "anthropic"] = "openai"
    key: Annotated[str, AfterValidator(_check_key)] | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    max_tokens: Annotated[int, Field(ge=1)] = _DEFAULT.max_tokens
    extra: Annotated[dict[str, Any], AfterValidator(_check_extra)] = Field(default_factory=dict)
    retries: Annotated[int, Field(ge=0, le=10)] = _DEFAULT.retries
    concurrency: Annotated[int, Field(ge=1, le=MOST_CONCURRENCY)] = _DEFAULT.concurrency
    max_calls: Annotated[int, Field(ge=1)] = _DEFAULT.max_calls

    def parsed(self, *, sampled: bool) -> bundle.Model:
        """Return the settings as a bundle holds them.

        A model that is not sampled must repeat its bytes, so its temperature defaults to 0.
        """
        fields = self.model_dump()
        if not sampled and "temperature" not in self.model_fields_set:
            fields["temperature"] = 0.0
        return bundle.Model(**fields)
