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
"""A value of fewer characters occurs in every trace, so it cannot be redacted."""

SHORTEST_LIKELY_SECRET = 12
"""Under `env`, a shorter value is a setting whatever its name, as in `MAX_TOKENS=4096`."""

looks_secret = re.compile("KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE).search

passwords_in_urls = re.compile(r"://[^\s:/@]*:([^\s@]+)@").findall


def declared_variables(needs: Needs) -> dict[str, str]:
    """Return the values of the environment variables that a bundle declares and that are set.

    Refuse a secret that is too short to redact.
    """
    variables = {n: os.environ[n] for n in (*needs.env, *needs.secrets) if n in os.environ}
    for name in needs.secrets:
        if 0 < len(variables.get(name, "")) < SHORTEST_SECRET:
            cause = f"The secret {name} is too short to be told from other text in a trace."
            raise Refusal(cause, f"Give it {SHORTEST_SECRET} characters or more, or unset it.")
    return variables


def placeholders_for(needs: Needs) -> dict[str, str]:
    """Map each usual spelling of each secret to its placeholder, the longest spelling first."""
    placeholders = {
        spelling: f"[secret {name}]"
        for name, value in declared_variables(needs).items()
        if name in needs.secrets or (looks_secret(name) and len(value) >= SHORTEST_LIKELY_SECRET)
        for spelling in (value, value.strip(), repr(value)[1:-1], json.dumps(value)[1:-1])
        if len(spelling) >= SHORTEST_SECRET
    }
    for name, value in declared_variables(needs).items():
        for password in passwords_in_urls(value):
            # A short one may be a word such as "postgres", so it is hidden only inside its URL.
            placeholders[f":{password}@"] = f":[secret {name}]@"
            if len(password) >= SHORTEST_LIKELY_SECRET:
                placeholders[password] = f"[secret {name}]"
    return dict(sorted(placeholders.items(), key=lambda pair: -len(pair[0])))


def redact(reply: Reply, needs: Needs) -> None:
    """Replace each declared secret in a worker's reply with a placeholder, in place.

    A blob that holds a secret is dropped. A disguised secret is not found.
    """
    if needs.env or needs.secrets:
        for secret, placeholder in placeholders_for(needs).items():
            _redact(reply, secret, placeholder)


def _redact(reply: Reply, secret: str, placeholder: str) -> None:
    """Replace one secret throughout a reply, in place, and drop every blob that contains it."""

    def redact_value(value: Json) -> Json:
        """Return a JSON value with the placeholder wherever it held the secret."""
        if isinstance(value, dict):
            return {redact_value(key): redact_value(item) for key, item in value.items()}
        if isinstance(value, list):
            return [redact_value(item) for item in value]
        if isinstance(value, str):
            return value.replace(secret, placeholder)
        return placeholder if secret in encode(value).decode() else value

    def redact_output(printed: str) -> str:
        """Redact printed output, which may begin inside a secret because only its end is kept."""
        ends = (secret[start:] for start in range(len(secret) - SHORTEST_SECRET + 1))
        end = next(filter(printed.startswith, ends), "")
        return (placeholder if end else "") + printed.removeprefix(end).replace(secret, placeholder)

    encoded = encode(secret)[1:-1]
    for number, answer in enumerate(reply.answers):
        if encoded in answer:
            reply.answers[number] = answer.replace(encoded, placeholder.encode())
            with suppress(ValueError, RecursionError):
                reply.answers[number] = encode(redact_value(decode(answer)))
    for notes in reply.notes.values():
        notes.printed = redact_output(notes.printed)
        notes.unknown = redact_value(notes.unknown)
        notes.blobs = [blob for blob in notes.blobs if os.fsencode(secret) not in blob]
    if failure := reply.failure:
        detail, printed = redact_value(failure.detail), redact_output(failure.printed)
        reply.failure = replace(failure, detail=detail, printed=printed)
