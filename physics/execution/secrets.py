"""The variables that a bundle declares, and keeping secret values out of everything stored."""

import json
import os
import re
from contextlib import suppress
from dataclasses import replace

from physics.core.bundle import Needs
from physics.core.encoding import Json, decode, encode
from physics.core.errors import Refusal
from physics.execution.protocol import Reply

SHORTEST_SECRET = 4
"""Characters. A shorter value is part of every trace, so it cannot be taken out of them."""

SHORTEST_LIKELY_SECRET = 12
"""Under `env`, a shorter value is a setting whatever its name: `MAX_TOKENS=4096`."""

looks_secret = re.compile("KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE).search


def declared_variables(needs: Needs) -> dict[str, str]:
    variables = {n: os.environ[n] for n in (*needs.env, *needs.secrets) if n in os.environ}
    for name in needs.secrets:
        if 0 < len(variables.get(name, "")) < SHORTEST_SECRET:
            cause = f"The secret {name} is too short to be told from other text in a trace."
            raise Refusal(cause, f"Give it {SHORTEST_SECRET} characters or more, or unset it.")
    return variables


def marks_for(needs: Needs) -> dict[str, str]:
    """What stands in for each usual spelling of each secret, the longest first."""
    marks = {
        spelling: f"[secret {name}]"
        for name, value in declared_variables(needs).items()
        if name in needs.secrets or (looks_secret(name) and len(value) >= SHORTEST_LIKELY_SECRET)
        for spelling in (value, value.strip(), repr(value)[1:-1], json.dumps(value)[1:-1])
        if len(spelling) >= SHORTEST_SECRET
    }
    return dict(sorted(marks.items(), key=lambda pair: -len(pair[0])))


def redact(reply: Reply, needs: Needs) -> None:
    """Replace each secret in a worker's reply with its name. A disguised one is not found."""
    if needs.env or needs.secrets:
        for secret, mark in marks_for(needs).items():
            _redact(reply, secret, mark)


def _redact(reply: Reply, secret: str, mark: str) -> None:
    def without(value: Json) -> Json:
        if isinstance(value, dict):
            return {without(key): without(item) for key, item in value.items()}
        if isinstance(value, list):
            return [without(item) for item in value]
        if isinstance(value, str):
            return value.replace(secret, mark)
        return mark if secret in encode(value).decode() else value

    def without_its_end(printed: str) -> str:
        """Only the end of what was printed is kept, and the cut may fall inside a secret."""
        ends = (secret[start:] for start in range(len(secret) - SHORTEST_SECRET + 1))
        end = next(filter(printed.startswith, ends), "")
        return (mark if end else "") + printed.removeprefix(end).replace(secret, mark)

    encoded = encode(secret)[1:-1]
    for number, answer in enumerate(reply.answers):
        if encoded in answer:
            reply.answers[number] = answer.replace(encoded, mark.encode())
            with suppress(ValueError, RecursionError):
                reply.answers[number] = encode(without(decode(answer)))
    for notes in reply.notes.values():
        notes.printed, notes.unknown = without_its_end(notes.printed), without(notes.unknown)
        notes.blobs = [blob for blob in notes.blobs if os.fsencode(secret) not in blob]
    if failure := reply.failure:
        detail, printed = without(failure.detail), without_its_end(failure.printed)
        reply.failure = replace(failure, detail=detail, printed=printed)
