"""Passing callers' text through a bundle's `redact` before anything is stored."""

from collections.abc import Sequence
from contextlib import suppress

from physics.core.bundle import Bundle
from physics.core.candidate import Candidate
from physics.core.encoding import Json, decode, encode, plain, strings_in
from physics.core.errors import Refusal
from physics.core.scenario import Scenario, ad_hoc
from physics.core.storage.store import Store
from physics.engine.derived import derive_limits, explain
from physics.engine.session import Session
from physics.execution.protocol import FAILED, Request
from physics.hatch import hatch
from physics.inputs.changes import Folder
from physics.ledger import state_of


def redacted(value: Json, bundle: Bundle, session: Session) -> Json:
    """The value with every string redacted, keys apart, if the bundle has a function for that.

    The function runs confined, and nothing of it is cached. If it fails, this refuses.
    """
    if not bundle.redact:
        return value
    texts = list(dict.fromkeys(strings_in(value)))
    files = bundle.behind(bundle.redact)
    spec = session.executor.derive_spec("redact", {"redact": bundle.redact}, files, bundle)
    answers, failure = session.executor.run_to_the_end(
        Request(spec, list(map(encode, texts)), derive_limits(bundle))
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
    session.executor.hide_bodies_from_derive([each.bundle for each in candidates])
    for candidate in candidates:
        redacted("Hello.", candidate.bundle, session)


def _with(value: Json, texts: dict[str, str]) -> Json:
    if isinstance(value, dict):
        return {key: _with(part, texts) for key, part in value.items()}
    if isinstance(value, list):
        return [_with(part, texts) for part in value]
    return texts[value] if isinstance(value, str) else value


def admit_texts(texts: Sequence[str], working: Folder, store: Store) -> list[str]:
    bundles = redacting(working, store)
    return _through(bundles, list(texts), store) if bundles else list(texts)


def admit_setups(subjects: list[Scenario], working: Folder, store: Store) -> list[Scenario]:
    """Subjects of one frame and label. Two that differ only in what is redacted become one."""
    if not (bundles := redacting(working, store)):
        return subjects
    setups = _through(bundles, [decode(subject.setup) for subject in subjects], store)
    return ad_hoc(list(map(encode, setups)), subjects[0].frame, subjects[0].labels[0])


def _through(bundles: Sequence[Bundle], values: list[Json], store: Store) -> list[Json]:
    from physics.engine.session import open_session

    with open_session(store) as session:
        return list(redacted_by_all(values, bundles, session))


def redacting(working: Folder, store: Store) -> list[Bundle]:
    """One bundle for each distinct function. A bundle that names none is not even parsed."""
    state, bundles = state_of(store), []
    is_live = any(commitment.label == "setting:redact" for commitment in state.live)
    if is_live and (head := store.click_of(state.head)):
        bundles.append(store.bundle(head["bundle"]))
    settings = b""
    with suppress(FileNotFoundError):
        settings = (working.path / "bundle.yaml").read_bytes()
    if b"redact" in settings.replace(b"\0", b""):  # in UTF-16 too
        bundles.append(hatch(state.head, working, store=store).bundle)
    return list({_function_of(bundle): bundle for bundle in bundles if bundle.redact}.values())


def _function_of(bundle: Bundle) -> bytes:
    return encode([bundle.redact, plain(bundle.behind(bundle.redact))])
