"""The variables that a bundle declares, and keeping secret values out of everything stored."""

import os
import re
from contextlib import suppress
from dataclasses import replace

from physics.model.bundle import Needs
from physics.model.encoding import Json, decode, encode
from physics.sandbox.protocol import Reply

_looks_secret = re.compile("KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE).search


def declared_variables(needs: Needs) -> dict[str, str]:
    return {name: os.environ[name] for name in (*needs.env, *needs.secrets) if name in os.environ}


def redact(reply: Reply, needs: Needs) -> None:
    """Replace each secret in a worker's reply with its name. A disguised one is not found."""
    variables = declared_variables(needs)
    for name in sorted(variables, key=lambda name: -len(variables[name])):
        if variables[name] and (name in needs.secrets or _looks_secret(name)):
            _redact(reply, variables[name], f"[secret {name}]")


def _redact(reply: Reply, secret: str, mark: str) -> None:
    def without(value: Json) -> Json:
        if isinstance(value, dict):
            return {without(key): without(item) for key, item in value.items()}
        if isinstance(value, list):
            return [without(item) for item in value]
        if isinstance(value, str):
            return value.replace(secret, mark)
        return mark if secret in encode(value).decode() else value

    encoded = encode(secret)[1:-1]
    for number, answer in enumerate(reply.answers):
        if encoded in answer:
            reply.answers[number] = answer.replace(encoded, mark.encode())
            with suppress(ValueError, RecursionError):
                reply.answers[number] = encode(without(decode(answer)))
    for notes in reply.notes.values():
        notes.printed, notes.unknown = without(notes.printed), without(notes.unknown)
        notes.blobs = [blob for blob in notes.blobs if os.fsencode(secret) not in blob]
    if failure := reply.failure:
        detail, printed = without(failure.detail), without(failure.printed)
        reply.failure = replace(failure, detail=detail, printed=printed)
