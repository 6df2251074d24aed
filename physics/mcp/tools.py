"""The tools that are the commands of their names. A seat reads the signature and the docstring."""

from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

from pydantic import Field

Declaration: TypeAlias = Callable[..., None]
Texts: TypeAlias = tuple[str, ...]


def _about(text: str, **limits: Any) -> Any:
    return Field(description=text, **limits)


Candidates: TypeAlias = Annotated[Texts, _about("Candidates or shas. None: the working bundle.")]
Message: TypeAlias = Annotated[str | None, _about("What changed, and why.")]
Parent: TypeAlias = Annotated[str | None, _about("A sha. The default is the head.")]
Folder: TypeAlias = Annotated[str | None, _about("A bundle's folder, in place of the working one.")]
Patch: TypeAlias = Annotated[str | None, _about("A file that holds a unified diff on the parent.")]
Kill: TypeAlias = Annotated[
    dict[str, str] | None, _about("Deaths to declare: the reason for each claim's id, or glob.")
]
Setups: TypeAlias = Annotated[
    str | list[dict[str, Any]] | None, _about("A file of setups, or the setups themselves.")
]
World: TypeAlias = Annotated[str | None, _about("Each setup's world: MODULE.NAME in derive/.")]
Seeds: TypeAlias = Annotated[str | None, _about("A:B. Take each setup once for each seed.")]
Hide: TypeAlias = Annotated[Texts, _about("Keys that only claims may see, such as the answer.")]
TextKey: TypeAlias = Annotated[
    str | None, _about("The key of a setup that holds what a caller says.")
]
NoCache: TypeAlias = Annotated[bool, _about("Run every contact afresh.")]
FailFast: TypeAlias = Annotated[bool, _about("Stop a candidate at its first delta.")]
Claim: TypeAlias = Annotated[str | None, _about("Only what concerns this claim.")]
Date: TypeAlias = Annotated[str | None, _about("A date, or how long ago: 2026-03-06, 12h, 3d.")]
Limit: TypeAlias = Annotated[int | None, _about("The most to list; 0 for all.", ge=0)]


def brief(chars: Annotated[int | None, _about("The most characters.")] = None) -> None:
    """Read this first: the head, live claims, open deltas, residue and instructive graves."""


def status() -> None:
    """Where things stand, and what to run next."""


def show(
    id: Annotated[str, _about("Any id, `head`, or a live claim's name.")],
    scenario: Annotated[str | None, _about("Show its trace on this scenario.")] = None,
) -> None:
    """Read a sha, candidate, claim, scenario, delta, trace, recording, residue or ledger file."""


def compare(
    a: str,
    b: str,
    diff: Annotated[bool, _about("Add the files' diff.")] = False,
    limit: Limit = None,
) -> None:
    """What differs between two shas or candidates: files, claims and recorded traces."""


def log(
    kinds: Annotated[Texts, _about("Such as hatch, delta, mint, death, sha_transition.")] = (),
    claim: Claim = None,
    seat: Annotated[str | None, _about("Only what this seat did.")] = None,
    after: Date = None,
    before: Date = None,
    limit: Limit = None,
) -> None:
    """List the ledger, newest first."""


def graveyard(claim: Claim = None, limit: Limit = None) -> None:
    """List the dead candidates, newest first, with what killed each."""


def residue(
    kind: Annotated[str | None, _about("unlanded, uncitable or failing.")] = None,
    like: Annotated[str | None, _about("List the whole group that this item is in.")] = None,
    open: Annotated[bool, _about("Leave out what is resolved.")] = False,
    limit: Limit = None,
) -> None:
    """List what nobody foresaw, in groups of similar items."""


def check(
    since: Annotated[str | None, _about("A git revision: list the deaths since then.")] = None,
    replay: Annotated[bool, _about("Press the working bundle afresh, as CI will.")] = False,
    current: Annotated[bool, _about("Assert that the working bundle has clicked.")] = False,
) -> None:
    """Assert the invariants, and say how to repair each breach. It cannot accept a death."""


def hatch(
    message: Message = None,
    parent: Parent = None,
    folder: Folder = None,
    patch: Patch = None,
    kill: Kill = None,
) -> None:
    """Make a candidate, and run nothing. If it has died before, `buried` gives the cause."""


def press(
    candidates: Candidates = (),
    tags: Annotated[Texts, _about("Only these tags; or, with setups, their tags.")] = (),
    scenarios: Annotated[Texts, _about("Only these scenarios.")] = (),
    setups: Setups = None,
    world: World = None,
    seeds: Seeds = None,
    hide: Hide = (),
    text: TextKey = None,
    no_cache: NoCache = False,
    fail_fast: FailFast = False,
) -> None:
    """Run the scenarios, or fresh setups, and return the deltas. It makes no sha and no grave."""


def click(
    candidates: Candidates = (),
    message: Message = None,
    parent: Parent = None,
    folder: Folder = None,
    patch: Patch = None,
    kill: Kill = None,
    revive: Annotated[Texts, _about("Killed tests of an adopted project, to let in again.")] = (),
    no_cache: NoCache = False,
    fail_fast: FailFast = False,
) -> None:
    """Run every scenario twice. With no delta the change gets a `sha`; with any, a `grave`."""


def tighten(
    bounds: Annotated[Texts, _about("The default is all.")] = (), message: Message = None
) -> None:
    """Set bounds to what they measure now, and click, so that a gain cannot be lost."""


def mint(
    deltas: Annotated[Texts, _about("Ids to freeze: deltas, recordings or residue.")] = (),
    setups: Setups = None,
    world: World = None,
    seeds: Seeds = None,
    tags: Annotated[Texts, _about("Tags for claims to watch.")] = (),
    hide: Hide = (),
    text: TextKey = None,
    dry_run: Annotated[bool, _about("Freeze nothing. Do this first, and read `warnings`.")] = False,
    passing: Annotated[bool, _about("Leave the red ones in residue.")] = False,
) -> None:
    """Freeze setups as scenarios. This cannot be undone: every later change must pass them."""


def hunt(
    candidate: Annotated[str | None, _about("The default is the working bundle.")] = None,
    count: Annotated[int | None, _about("How many setups each strategy draws.")] = None,
    seed: Annotated[str | None, _about("The same seed draws the same setups.")] = None,
    strategies: Annotated[Texts, _about("Only these strategies.")] = (),
    dry_run: Annotated[bool, _about("Mint nothing.")] = False,
) -> None:
    """Press fresh setups, shrink a red one to the smallest, and mint it."""


def draft(
    id: Annotated[str, _about("Any text of a group of residue.")],
    name: Annotated[str | None, _about("The default is made of its commonest words.")] = None,
    open: Annotated[bool, _about("Take the group as `residue` lists it with `open`.")] = False,
    dry_run: Annotated[bool, _about("Write nothing.")] = False,
) -> None:
    """Add the group to names.yaml as an intent, and write a file of setups to mint for it."""


def checkout(id: Annotated[str, _about("A sha, a candidate, or `head`.")]) -> None:
    """Make the working bundle this one. Work that was never hatched is not overwritten."""


READING: tuple[Declaration, ...] = brief, status, show, compare, log, graveyard, residue, check
RECORDING: tuple[Declaration, ...] = hatch, press, click, tighten, mint, hunt, draft, checkout
