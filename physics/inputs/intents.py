"""The schema of `intents` and `encoder` in `names.yaml`."""

import re
from collections import Counter
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import AfterValidator, BeforeValidator, field_validator, model_validator

from physics.core.documents.validate import Page, Text, Words, keyed


def _with_aliases(value: Any) -> Any:
    """Expand `[a, b]` and `{a: , b: }` to `{a: [], b: []}`: values that have no aliases."""
    if isinstance(value, list) and not all(isinstance(name, str) for name in value):
        raise ValueError("each listed value must be text; put numbers and booleans in quotes")
    value = keyed(value)
    if isinstance(value, dict):
        return {name: [] if aliases == {} else aliases for name, aliases in value.items()}
    return value


Aliased: TypeAlias = Annotated[
    dict[Text, Words],
    BeforeValidator(
        _with_aliases, json_schema_input_type=dict[str, Words | None] | list[str] | None
    ),
]


def _pinned(encoder: str) -> str:
    """Return an encoder's name unchanged, or raise `ValueError` if it pins no version.

    A name alone could stand for other bytes tomorrow, under the same sha.
    """
    if not re.fullmatch(r"none|\w[\w.-]*/[\w.-]+@[0-9a-f]{40}(\+8bit)?|local@[0-9a-f]*", encoder):
        raise ValueError(
            "`encoder` is OWNER/NAME@COMMIT, with all 40 digits of a commit on Hugging Face; or"
            " `local@`, for the folder in PHYSICS_ENCODER; or none"
        )
    return encoder


Encoder: TypeAlias = Annotated[str, AfterValidator(_pinned)]
_TYPES_WITH_OPTION = {"order": ["date"], "decimal": ["number", "amount"], "currencies": ["amount"]}


class Slot(Page):
    """A detail that is read from a caller's text, by its type, a list of values or a pattern."""

    says: Text | None = None
    type: Literal["number", "date", "amount"] | None = None
    values: Aliased = {}
    pattern: Text | None = None
    after: Words = []
    order: Literal["day-first", "month-first"] | None = None
    decimal: Literal[".", ","] = "."
    currencies: Aliased = {}

    @model_validator(mode="before")
    @classmethod
    def _from_shorthand(cls, value: Any) -> Any:
        """Expand `number` to `{type: number}`, and `[a, b]` to `{values: [a, b]}`."""
        if isinstance(value, str):
            return {"type": value}
        return {"values": value} if isinstance(value, list) else value

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        """Return `pattern`, or raise `ValueError` if it is not a valid regular expression."""
        try:
            re.compile(pattern or "")
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"`pattern` is not a regular expression: {error}") from None
        return pattern

    @field_validator("values", "currencies")
    @classmethod
    def _aliases_are_distinct(cls, listed: dict[str, list[str]]) -> dict[str, list[str]]:
        """Return the values with their aliases, or raise `ValueError` if one means two values.

        Case and spacing are ignored.
        """
        meanings: dict[str, str] = {}
        for value, aliases in listed.items():
            for alias in (value, *aliases):
                other = meanings.setdefault(" ".join(alias.casefold().split()), value)
                if other != value:
                    raise ValueError(f"{alias!r} would mean both {other!r} and {value!r}")
        return listed

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        """Require exactly one of `type`, `values` and `pattern`, and only options that fit it."""
        if sum(map(bool, (self.type, self.values, self.pattern))) != 1:
            raise ValueError("a slot needs exactly one of: type, values, pattern")
        for option, types in _TYPES_WITH_OPTION.items():
            if option in self.model_fields_set and self.type not in types:
                raise ValueError(f"`{option}` is only for a slot of type {' or '.join(types)}")
        return self


class Intent(Page):
    """Something that a caller can mean, with examples of how it is said and its slots."""

    says: Text | None = None
    examples: Words = []
    slots: dict[Text, Slot] = {}

    @field_validator("slots")
    @classmethod
    def _can_be_told_apart(cls, slots: dict[str, Slot]) -> dict[str, Slot]:
        """Return the slots, or raise `ValueError` if two of them would take the same words.

        The order in which slots are written is only layout, so it cannot say which comes first.
        """
        uncued = {
            name: slot.type or slot.pattern or tuple(sorted(slot.values))
            for name, slot in slots.items()
            if not slot.after
        }
        kinds = Counter(uncued.values())
        if alike := [name for name, kind in uncued.items() if kinds[kind] > 1]:
            raise ValueError(
                f"the slots {' and '.join(map(repr, alike))} would take the same words;"
                " give all but one the words that come before it, as in `after: [from]`"
            )
        return slots
