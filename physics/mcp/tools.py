"""The tools that run the command of the same name. An agent reads each signature and docstring."""

from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

from pydantic import Field

from physics.api import help_texts

Declaration: TypeAlias = Callable[..., None]
Texts: TypeAlias = tuple[str, ...]


def _about(text: str, **limits: Any) -> Any:
    """Return the description and any limits of a parameter, for its JSON Schema."""
    return Field(description=text, **limits)


Candidates: TypeAlias = Annotated[Texts, _about(help_texts.CANDIDATES)]
Message: TypeAlias = Annotated[str | None, _about(help_texts.MESSAGE)]
Parent: TypeAlias = Annotated[str | None, _about(help_texts.PARENT)]
Folder: TypeAlias = Annotated[str | None, _about(help_texts.FOLDER)]
Patch: TypeAlias = Annotated[str | None, _about(help_texts.PATCH)]
Kill: TypeAlias = Annotated[
    dict[str, str] | None, _about("Deaths to declare: the reason for each claim's id, or glob.")
]
Setups: TypeAlias = Annotated[
    str | list[dict[str, Any]] | None, _about("A file of setups, or the setups themselves.")
]
World: TypeAlias = Annotated[str | None, _about(help_texts.WORLD)]
Seeds: TypeAlias = Annotated[str | None, _about(help_texts.SEEDS)]
Hide: TypeAlias = Annotated[Texts, _about(help_texts.HIDE)]
TextKey: TypeAlias = Annotated[str | None, _about(help_texts.TEXT_KEY)]
NoCache: TypeAlias = Annotated[bool, _about(help_texts.NO_CACHE)]
FailFast: TypeAlias = Annotated[bool, _about(help_texts.FAIL_FAST)]
Same: TypeAlias = Annotated[bool, _about(help_texts.SAME)]
NoDifferences: TypeAlias = Annotated[bool, _about(help_texts.NO_DIFFERENCES)]
Claim: TypeAlias = Annotated[str | None, _about(help_texts.CLAIM_FILTER)]
Limit: TypeAlias = Annotated[int | None, _about(help_texts.LIMIT, ge=0)]


def brief(chars: Annotated[int | None, _about("The most characters to return.")] = None) -> None:
    """Read this first: the head, live claims, open deltas, residue and instructive graves."""


def status() -> None:
    """Say where the work stands, and what to run next."""


def show(
    id: Annotated[str, _about(help_texts.SHOW_ID)],
    scenario: Annotated[str | None, _about(help_texts.SHOW_SCENARIO)] = None,
) -> None:
    """Read a sha, candidate, claim, scenario, delta, trace, recording, residue or ledger file."""


def compare(
    a: str,
    b: str,
    diff: Annotated[bool, _about(help_texts.COMPARE_DIFF)] = False,
    limit: Limit = None,
) -> None:
    """List the files, claims and recorded traces that differ between two shas or candidates."""


def log(
    kinds: Annotated[Texts, _about(help_texts.KIND_FILTER)] = (),
    claim: Claim = None,
    seat: Annotated[str | None, _about(help_texts.SEAT_FILTER)] = None,
    after: Annotated[str | None, _about(help_texts.AFTER)] = None,
    before: Annotated[str | None, _about(help_texts.BEFORE)] = None,
    limit: Limit = None,
) -> None:
    """List the ledger, newest first."""


def graveyard(claim: Claim = None, limit: Limit = None) -> None:
    """List the dead candidates, newest first, with what killed each."""


def residue(
    kind: Annotated[str | None, _about(help_texts.RESIDUE_KIND)] = None,
    like: Annotated[str | None, _about(help_texts.RESIDUE_LIKE)] = None,
    open: Annotated[bool, _about(help_texts.RESIDUE_OPEN)] = False,
    limit: Limit = None,
) -> None:
    """List the texts, setups and differences that no name or claim covers, in groups."""


def check(
    since: Annotated[str | None, _about(help_texts.CHECK_SINCE)] = None,
    replay: Annotated[bool, _about(help_texts.CHECK_REPLAY)] = False,
    current: Annotated[bool, _about(help_texts.CHECK_CURRENT)] = False,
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
    tags: Annotated[Texts, _about(help_texts.PRESS_TAGS)] = (),
    scenarios: Annotated[Texts, _about(help_texts.PRESS_SCENARIOS)] = (),
    setups: Setups = None,
    world: World = None,
    seeds: Seeds = None,
    hide: Hide = (),
    text: TextKey = None,
    no_cache: NoCache = False,
    fail_fast: FailFast = False,
    same: Same = False,
    no_differences: NoDifferences = False,
    only: Annotated[str | None, _about(help_texts.PRESS_ONLY)] = None,
) -> None:
    """Run the tests, scenarios or fresh setups, and return the deltas. It makes no sha or grave."""


def click(
    candidates: Candidates = (),
    message: Message = None,
    parent: Parent = None,
    folder: Folder = None,
    patch: Patch = None,
    kill: Kill = None,
    revive: Annotated[Texts, _about(help_texts.REVIVE)] = (),
    no_cache: NoCache = False,
    fail_fast: FailFast = False,
    same: Same = False,
    no_differences: NoDifferences = False,
) -> None:
    """Run every test or scenario. With no delta the change gets a `sha`; with any, a `grave`."""


def tighten(
    bounds: Annotated[Texts, _about(help_texts.BOUNDS)] = (), message: Message = None
) -> None:
    """Set bounds to what they measure now, and click, so that a gain cannot be lost."""


def mint(
    deltas: Annotated[Texts, _about(help_texts.MINT_IDS)] = (),
    setups: Setups = None,
    world: World = None,
    seeds: Seeds = None,
    tags: Annotated[Texts, _about(help_texts.MINT_TAGS)] = (),
    hide: Hide = (),
    text: TextKey = None,
    dry_run: Annotated[bool, _about(help_texts.MINT_DRY_RUN)] = False,
    passing: Annotated[bool, _about(help_texts.MINT_PASSING)] = False,
) -> None:
    """Freeze setups as scenarios. This cannot be undone, so try `dry_run` and read `warnings`."""


def hunt(
    candidate: Annotated[str | None, _about(help_texts.CANDIDATE)] = None,
    count: Annotated[int | None, _about(help_texts.HUNT_COUNT)] = None,
    seed: Annotated[str | None, _about(help_texts.HUNT_SEED)] = None,
    strategies: Annotated[Texts, _about(help_texts.HUNT_STRATEGIES)] = (),
    dry_run: Annotated[bool, _about(help_texts.HUNT_DRY_RUN)] = False,
) -> None:
    """Press fresh setups, shrink a red one to the smallest, and mint it."""


def draft(
    id: Annotated[str, _about(help_texts.DRAFT_ITEM)],
    name: Annotated[str | None, _about(help_texts.DRAFT_NAME)] = None,
    open: Annotated[bool, _about(help_texts.DRAFT_OPEN)] = False,
    dry_run: Annotated[bool, _about(help_texts.DRAFT_DRY_RUN)] = False,
) -> None:
    """Add the group to names.yaml as an intent, and write a file of setups to mint for it."""


def checkout(id: Annotated[str, _about(help_texts.STORED_BUNDLE)]) -> None:
    """Make the working bundle this one. Work that was never hatched is not overwritten."""


READING: tuple[Declaration, ...] = brief, status, show, compare, log, graveyard, residue, check
RECORDING: tuple[Declaration, ...] = hatch, press, click, tighten, mint, hunt, draft, checkout
