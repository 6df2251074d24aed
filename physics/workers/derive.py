"""The role that computes with no trace: a world's fixtures, an `expects`, or a redaction."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from physics.claims import expressions
from physics.claims.measures import scope_for
from physics.model.encoding import Json, Unstorable, decode, encode, require_plain
from physics.sandbox.inside import describe, put_first
from physics.sandbox.protocol import FAILED
from physics.sandbox.serve import Answer
from physics.world import world


def load(config: Json, folder: Path) -> Answer:
    put_first(folder)
    job = _world if "world" in config else _redact if "redact" in config else _expects
    compute = job(config)

    def answer(line: bytes) -> bytes:
        try:
            return encode(compute(line))
        except Unstorable as error:
            reason = f"its result{error.place} holds {error.what}"
        except BaseException as error:
            reason = describe(error)
        return FAILED + " ".join(reason.split()).encode(errors="replace")

    return answer


def _world(config: Json) -> Callable[[bytes], Json]:
    module, _, function = config["world"].rpartition(".")
    if not config["files"]:
        raise ImportError(f"there is no derive/{module.replace('.', '/')}.py")
    build = getattr(import_module(module), function)
    return lambda setup: world(decode(setup), build=build)


def _redact(config: Json) -> Callable[[bytes], Json]:
    module, _, function = config["redact"].rpartition(".")
    redact = getattr(import_module(module), function)

    def compute(line: bytes) -> Json:
        if type(text := redact(decode(line))) is not str:
            raise TypeError(f"it returned a value of type {type(text).__name__}")
        return text

    return compute


def _expects(config: Json) -> Callable[[bytes], Json]:
    sources = {"expects": config["expects"], "when": config["when"] or "True"}
    scope = scope_for(sources.items(), config["files"])
    when = expressions.function(expressions.parse(sources["when"]), ["setup"], scope)
    expects = expressions.function(expressions.parse(config["expects"]), ["setup", "given"], scope)

    def compute(line: bytes) -> Json:
        setup, given = line.split(b"\t")
        if given == FAILED or not when(decode(setup)):
            return None
        value = expects(decode(setup), decode(given))
        require_plain(value)
        return value

    return compute
