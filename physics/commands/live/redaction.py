"""Passing callers' text through a bundle's `redact` before anything is stored."""

from collections.abc import Sequence

from physics.data.bundle import Bundle
from physics.data.candidate import Candidate
from physics.data.encoding import Json, decode, encode, strings_in
from physics.data.errors import Refusal
from physics.engine.batches import answer_all
from physics.engine.derived import explain
from physics.engine.session import Session
from physics.engine.workers import derive_limits
from physics.sandbox.protocol import FAILED


def redacted(value: Json, bundle: Bundle, session: Session) -> Json:
    """The value with every string redacted, keys apart, if the bundle has a function for that.

    The function runs confined, and nothing of it is cached. If it fails, this refuses.
    """
    if not bundle.redact:
        return value
    texts = list(dict.fromkeys(strings_in(value)))
    files = bundle.behind(bundle.redact)
    spec = session.workers.derive_spec("redact", {"redact": bundle.redact}, files, bundle)
    answers, failure = answer_all(
        session.workers.pool, spec, list(map(encode, texts)), derive_limits(bundle)
    )
    reasons = [answer[1:].decode(errors="replace") for answer in answers if answer[:1] == FAILED]
    if reason := explain(failure) if failure else next(iter(reasons), None):
        cause = f"The redaction {bundle.redact} failed: {reason.rstrip('.')}."
        hint = "It takes a text and returns a text. Mend it; if it is the head's, then click."
        raise Refusal(cause, f"{hint} Nothing was stored.")
    return _with(value, dict(zip(texts, map(decode, answers), strict=True)))


def redacted_by_all(value: Json, bundles: Sequence[Bundle], session: Session) -> Json:
    for bundle in bundles:
        value = redacted(value, bundle, session)
    return value


def require_redaction(candidates: Sequence[Candidate], session: Session) -> None:
    """Try each one's function before it clicks: with a broken one, every turn would be refused."""
    session.workers.keep_from_derive(each.bundle for each in candidates)
    for candidate in candidates:
        redacted("Hello.", candidate.bundle, session)


def _with(value: Json, texts: dict[str, str]) -> Json:
    if isinstance(value, dict):
        return {key: _with(part, texts) for key, part in value.items()}
    if isinstance(value, list):
        return [_with(part, texts) for part in value]
    return texts[value] if isinstance(value, str) else value
