"""The roles that compute with no trace: an `expects`, a redaction and a draw."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from physics.core.claims import expressions
from physics.core.claims.measures import scope_for
from physics.core.encoding import Json, Unstorable, decode, encode, require_plain
from physics.engine.roles.draw import drawing
from physics.execution.inside import describe, put_first
from physics.execution.protocol import FAILED
from physics.execution.serve import Answer, Role


def role(make: Callable[[Json], Answer]) -> Role:
    """A role that computes with derive's code. If that fails, the answer says why."""

    def load(config: Json, folder: Path) -> Answer:
        put_first(folder)
        return _guarded(make(config))

    return load


def _guarded(compute: Answer) -> Answer:
    def answer(line: bytes) -> bytes:
        try:
            return compute(line)
        except Unstorable as error:
            reason = f"its result{error.place} holds {error.what}"
        except BaseException as error:
            reason = describe(error)
        return FAILED + " ".join(reason.split()).encode(errors="replace")

    return answer


def named_in_derive(name: str) -> Any:
    module, _, attribute = name.rpartition(".")
    return getattr(import_module(module), attribute)


@role
def redact(config: Json) -> Answer:
    function = named_in_derive(config["redact"])

    def compute(line: bytes) -> bytes:
        if type(text := function(decode(line))) is not str:
            raise TypeError(f"it returned a value of type {type(text).__name__}")
        return encode(text)

    return compute


@role
def draw(config: Json) -> Answer:
    return drawing(partial(named_in_derive, config["strategy"]))


@role
def expects(config: Json) -> Answer:
    sources = {"expects": config["expects"], "when": config["when"] or "True"}
    scope = scope_for(sources.items(), config["files"])
    when = expressions.function(expressions.parse(sources["when"]), ["setup"], scope)
    expected = expressions.function(expressions.parse(config["expects"]), ["setup", "given"], scope)

    def compute(line: bytes) -> bytes:
        setup, given = line.split(b"\t")
        if given == FAILED or not when(decode(setup)):
            return encode(None)
        value = expected(decode(setup), decode(given))
        require_plain(value)
        return encode(value)

    return compute
