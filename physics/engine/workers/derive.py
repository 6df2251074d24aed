"""The role that computes with no trace: a world's fixtures, an `expects`, a redaction, a draw."""

from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from physics.claims import expressions
from physics.claims.measures import scope_for
from physics.data.encoding import Json, Unstorable, decode, encode, require_plain
from physics.engine.workers.draw import drawing
from physics.sandbox.inside import describe, put_first
from physics.sandbox.protocol import FAILED, STEPPED
from physics.sandbox.serve import Answer
from physics.world import is_stepped, world


def load(config: Json, folder: Path) -> Answer:
    put_first(folder)
    jobs = {"world": _world, "redact": _redact, "strategy": _draw, "expects": _expects}
    compute = next(job for key, job in jobs.items() if key in config)(config)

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


def _world(config: Json) -> Answer:
    """A stepped world writes the trace, so its code is pinned with its fixtures."""
    if not config["code"]:
        module = config["world"].rpartition(".")[0]
        raise ImportError(f"there is no derive/{module.replace('.', '/')}.py")
    build = named_in_derive(config["world"])
    mark = b"%b%b " % (STEPPED, config["code"].encode()) if is_stepped(build) else b""
    return lambda setup: mark + encode(world(decode(setup), build=build))


def _redact(config: Json) -> Answer:
    redact = named_in_derive(config["redact"])

    def compute(line: bytes) -> bytes:
        if type(text := redact(decode(line))) is not str:
            raise TypeError(f"it returned a value of type {type(text).__name__}")
        return encode(text)

    return compute


def _draw(config: Json) -> Answer:
    return drawing(partial(named_in_derive, config["strategy"]))


def _expects(config: Json) -> Answer:
    sources = {"expects": config["expects"], "when": config["when"] or "True"}
    scope = scope_for(sources.items(), config["files"])
    when = expressions.function(expressions.parse(sources["when"]), ["setup"], scope)
    expects = expressions.function(expressions.parse(config["expects"]), ["setup", "given"], scope)

    def compute(line: bytes) -> bytes:
        setup, given = line.split(b"\t")
        if given == FAILED or not when(decode(setup)):
            return encode(None)
        value = expects(decode(setup), decode(given))
        require_plain(value)
        return encode(value)

    return compute
