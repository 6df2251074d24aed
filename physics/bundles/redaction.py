"""Pass callers' text through a bundle's `redact` function before anything is stored.

Text that arrives outside a press goes through the functions of both the head and the working
bundle.
"""

from collections.abc import Sequence
from contextlib import suppress

from physics.core.bundle import Bundle
from physics.core.candidate import Candidate
from physics.core.encoding import Json, decode, encode, plain, strings_in
from physics.core.errors import Refusal
from physics.core.scenario import Scenario, ad_hoc
from physics.core.storage.store import Store
from physics.engine.derived import derive_limits, describe_failure
from physics.engine.session import Session, open_session
from physics.execution.protocol import FAILED, Request
from physics.hatch import hatch
from physics.inputs.changes import Folder
from physics.ledger import state_of


def redact_texts(texts: Sequence[str], working: Folder, store: Store) -> list[str]:
    """Return texts as they may be stored: redacted by the head and by the working bundle."""
    bundles = bundles_that_redact(working, store)
    return _redact_in_new_session(bundles, list(texts), store) if bundles else list(texts)


def redact_setups(scenarios: list[Scenario], working: Folder, store: Store) -> list[Scenario]:
    """Return scenarios of one frame and label, redacted by the head and by the working bundle.

    Two that differ only in what is redacted become one.
    """
    if not (bundles := bundles_that_redact(working, store)):
        return scenarios
    setups = _redact_in_new_session(
        bundles, [decode(scenario.setup) for scenario in scenarios], store
    )
    return ad_hoc(list(map(encode, setups)), scenarios[0].frame, scenarios[0].labels[0])


def require_redaction(candidates: Sequence[Candidate], session: Session) -> None:
    """Refuse if a candidate's `redact` fails on a sample text, as it would then on every turn."""
    session.executor.hide_bodies_from_derive([candidate.bundle for candidate in candidates])
    for candidate in candidates:
        redact_value("Hello.", candidate.bundle, session)


def bundles_that_redact(working: Folder, store: Store) -> list[Bundle]:
    """Return those of the head and the working bundle that have a `redact`, one for each function.

    The working bundle is hatched, which adds to the ledger, if its `bundle.yaml` has the word
    `redact`. Otherwise it is not even parsed.
    """
    state = state_of(store)
    bundles = []
    is_live = any(commitment.label == "setting:redact" for commitment in state.live)
    if is_live and (head := store.click_of(state.head)):
        bundles.append(store.bundle(head["bundle"]))
    settings = b""
    with suppress(FileNotFoundError):
        settings = (working.path / "bundle.yaml").read_bytes()
    if b"redact" in settings.replace(b"\0", b""):  # Dropping NULs finds it in UTF-16 too.
        bundles.append(hatch(state.head, working, store=store).bundle)
    return list({_redactor_key(bundle): bundle for bundle in bundles if bundle.redact}.values())


def redact_with_all(value: Json, bundles: Sequence[Bundle], session: Session) -> Json:
    """Return a value after the `redact` function of each bundle in turn has been applied to it."""
    for bundle in bundles:
        value = redact_value(value, bundle, session)
    return value


def redact_value(value: Json, bundle: Bundle, session: Session) -> Json:
    """Return a value with every string but its keys redacted, if the bundle has a `redact`.

    The function runs confined, and nothing of it is cached. If it fails, this refuses.
    """
    if not bundle.redact:
        return value
    texts = list(dict.fromkeys(strings_in(value)))
    files = bundle.files_needed_by(bundle.redact)
    spec = session.executor.derive_spec("redact", {"redact": bundle.redact}, files, bundle)
    answers, failure = session.executor.run_to_the_end(
        Request(spec, list(map(encode, texts)), derive_limits(bundle))
    )
    reasons = [answer[1:].decode(errors="replace") for answer in answers if answer[:1] == FAILED]
    reason = describe_failure(failure) if failure else next(iter(reasons), None)
    if reason:
        cause = f"The redaction {bundle.redact} failed: {reason.rstrip('.')}."
        hint = "It takes a text and returns a text. Fix it, and click if it is the head's."
        raise Refusal(cause, f"{hint} Nothing was stored.")
    return _replace_strings(value, dict(zip(texts, map(decode, answers), strict=True)))


def _redact_in_new_session(
    bundles: Sequence[Bundle], values: list[Json], store: Store
) -> list[Json]:
    """Redact values with each bundle's function, in a session that is opened only for that."""
    with open_session(store) as session:
        return list(redact_with_all(values, bundles, session))


def _replace_strings(value: Json, texts: dict[str, str]) -> Json:
    """Return a JSON value with each string other than a key replaced as `texts` says."""
    if isinstance(value, dict):
        return {key: _replace_strings(part, texts) for key, part in value.items()}
    if isinstance(value, list):
        return [_replace_strings(part, texts) for part in value]
    return texts[value] if isinstance(value, str) else value


def _redactor_key(bundle: Bundle) -> bytes:
    """Return bytes that identify a bundle's `redact` function by its name and its files."""
    return encode([bundle.redact, plain(bundle.files_needed_by(bundle.redact))])
