"""The roles that need no trace: computing an `expects`, redacting a text and drawing setups."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from physics.core.claims import expressions
from physics.core.claims.measures import scope_for
from physics.core.encoding import Json, Unstorable, decode, encode, require_plain
from physics.engine.roles.draw import load_strategy
from physics.execution.inside import describe_error, prepend_import_path
from physics.execution.protocol import FAILED
from physics.execution.serve import Answer, Role


def role(make: Callable[[Json], Answer]) -> Role:
    """Turn a factory of answering functions into a worker's role that can import derive's code.

    If that code raises while it answers, the answer is `FAILED` and the reason.
    """

    def load(config: Json, folder: Path) -> Answer:
        """Make derive's modules importable, and return the function that answers each line."""
        prepend_import_path(folder)
        return _guarded(make(config))

    return load


def _guarded(compute: Answer) -> Answer:
    """Wrap a function so that an exception becomes an answer of `FAILED` and a one-line reason."""

    def answer(line: bytes) -> bytes:
        """Return the computed value, or the reason why there is none."""
        try:
            return compute(line)
        except Unstorable as error:
            reason = f"its result{error.place} holds {error.what}"
        except BaseException as error:
            reason = describe_error(error)
        return FAILED + " ".join(reason.split()).encode(errors="replace")

    return answer


def import_from_derive(name: str) -> Any:
    """Import and return the object that `module.attribute` names in derive."""
    module, _, attribute = name.rpartition(".")
    return getattr(import_module(module), attribute)


@role
def redact(config: Json) -> Answer:
    """Return the function that passes one text through the bundle's `redact`."""
    function = import_from_derive(config["redact"])

    def compute(line: bytes) -> bytes:
        """Redact an encoded text, and raise `TypeError` unless the result is a text."""
        if type(text := function(decode(line))) is not str:
            raise TypeError(f"it returned a value of type {type(text).__name__}")
        return encode(text)

    return compute


@role
def draw(config: Json) -> Answer:
    """Return the function that draws or shrinks setups with the configured strategy."""
    return load_strategy(partial(import_from_derive, config["strategy"]))


@role
def expects(config: Json) -> Answer:
    """Return the function that computes a claim's `expects` for one scenario."""
    sources = {"expects": config["expects"], "when": config["when"] or "True"}
    scope = scope_for(sources.items(), config["files"])
    when = expressions.compile_function(expressions.parse(sources["when"]), ["setup"], scope)
    expected = expressions.compile_function(
        expressions.parse(config["expects"]), ["setup", "given"], scope
    )

    def compute(line: bytes) -> bytes:
        """Return the expected value, or null if the world failed or `when` is false."""
        setup, given = line.split(b"\t")
        if given == FAILED or not when(decode(setup)):
            return encode(None)
        value = expected(decode(setup), decode(given))
        require_plain(value)
        return encode(value)

    return compute
