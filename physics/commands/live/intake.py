"""Text that arrives by `mint`, `press` and `land`, made fit to store.

The working bundle's redaction applies, so that it works before the first sha. So does the head's,
so that an edit which has not clicked cannot switch it off.
"""

from collections.abc import Sequence
from contextlib import suppress

from physics.data.bundle import Bundle
from physics.data.encoding import Json, decode, encode, plain
from physics.data.scenario import Scenario, ad_hoc
from physics.hatch import hatch
from physics.inputs.changes import Folder
from physics.ledger import state_of
from physics.storage.store import Store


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
    from physics.commands.live.redaction import redacted_by_all
    from physics.evaluators.sessions import open_session

    with open_session(store) as session:
        return list(redacted_by_all(values, bundles, session))


def redacting(working: Folder, store: Store) -> list[Bundle]:
    """One bundle for each distinct function. A bundle that names none is not even parsed."""
    state, bundles = state_of(store), []
    is_live = any(term.label == "setting:redact" for term in state.live)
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
