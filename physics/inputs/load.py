"""Loading a bundle from its files. The parser is slow to import, so its results are cached."""

from dataclasses import replace

from physics.carriers import find_carrier
from physics.core.bundle import Bundle, Project
from physics.core.documents.text import as_text
from physics.core.encoding import plain
from physics.core.errors import Refusal
from physics.core.ids import hash_value
from physics.core.storage.index import Index
from physics.inputs.folders import Snapshot, listing


def load_bundle(snapshot: Snapshot, folder: str, *, index: Index) -> tuple[Bundle, dict[str, str]]:
    """Return the bundle in a snapshot, and the file and line of each claim and setting.

    Refuse a bundle that does not parse or that its carrier cannot run. `folder` is the name that
    messages use for the bundle's folder. What is parsed is cached in `index`.
    """
    files = listing(snapshot)
    body = {
        path.removeprefix("body/"): files.pop(path) for path in snapshot if path.startswith("body/")
    }
    key = hash_value("parsed", [plain(files), folder])
    if cached := index.recall(key):
        bundle, places = Bundle.from_json(cached[0]), cached[1]
    else:
        from physics.inputs.parse import parse

        bundle, places = parse(snapshot, folder)
        index.remember(key, [plain(bundle), places])
    bundle = replace(bundle, body=body)
    entry = f"body/{bundle.entry}"
    if bundle.model and entry in snapshot:
        bundle = replace(bundle, template=as_text(snapshot[entry].data, f"{folder}/{entry}"))
    if bundle.project:
        bundle = _with_found_suites(bundle, bundle.project, snapshot, index)
    if bundle.bounds:
        bundle = _with_pins(bundle, snapshot)
    carrier = find_carrier(bundle.carrier)
    try:
        runnable = carrier.compile(bundle)
    except Refusal as refusal:
        raise Refusal(f"{places['setting:entry']}: {refusal.cause}", *refusal.way_out) from None
    if bundle.model and not runnable.converses:
        cause = f"{places['setting:model']}: the {bundle.carrier} carrier calls no model."
        raise Refusal(cause, "Remove `model`, or choose a carrier that does: docs/guides/models.md")
    if bundle.project and not runnable.calls_the_roll:
        cause = f"{places['setting:project']}: the {bundle.carrier} carrier runs no tests."
        raise Refusal(cause, "Remove `project`, or write `carrier: pytest`.")
    claims = tuple(carrier.claims(bundle))
    if bundle.project and claims:
        cause = f"{places['setting:project']}: the {bundle.carrier} carrier has claims of its own."
        raise Refusal(cause, "A project's claims are its tests, so have the carrier return none.")
    return replace(bundle, claims=claims), places


def _with_found_suites(
    bundle: Bundle, project: Project, snapshot: Snapshot, index: Index
) -> Bundle:
    """Return the bundle with any suites added that the project declares and it omits.

    If there are any, the carrier becomes `several`, and `written` keeps the old carrier and entry.
    """
    from physics.inputs.projects.suites import SEVERAL, new_suites_in

    files = {path.partition("/")[2]: content for path, content in snapshot.items() if "/" in path}
    found = new_suites_in(files, bundle.entry, project, index)
    if not found.commands:
        return bundle
    entry = " ; ".join([bundle.entry, *found.commands])
    written = {"carrier": bundle.carrier, "entry": bundle.entry}
    return replace(bundle, carrier=SEVERAL, entry=entry, written=written)


def _with_pins(bundle: Bundle, snapshot: Snapshot) -> Bundle:
    """Return the bundle with each bound given the digests of the files that configure it."""
    from physics.bounds.settings import with_settings

    files = {
        path.partition("/")[2] if bundle.project else path: content.data
        for path, content in snapshot.items()
        if "/" in path
    }
    return replace(
        bundle, bounds=tuple(with_settings(bound, bundle, files) for bound in bundle.bounds)
    )
