"""The tools. Each is the command of its name, and its docstring is what a seat reads of it."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, TypeAlias

from mcp_types import CallToolResult
from pydantic import Field

from physics.mcp.commands import Call, Value, inside, run, setups_file

Tool: TypeAlias = Callable[..., Awaitable[CallToolResult]]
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
Text: TypeAlias = Annotated[str | None, _about("The key of a setup that holds what a caller says.")]
NoCache: TypeAlias = Annotated[bool, _about("Run every contact afresh.")]
FailFast: TypeAlias = Annotated[bool, _about("Stop a candidate at its first delta.")]
Claim: TypeAlias = Annotated[str | None, _about("Only what concerns this claim.")]
Date: TypeAlias = Annotated[str | None, _about("A date, or how long ago: 2026-03-06, 12h, 3d.")]
Limit: TypeAlias = Annotated[int | None, _about("The most to list; 0 for all.", ge=0)]


async def brief(
    call: Call, chars: Annotated[int | None, _about("The most characters.")] = None
) -> CallToolResult:
    """Read this first: the head, live claims, open deltas, residue and instructive graves."""
    return await run(call, "brief", chars=chars)


async def status(call: Call) -> CallToolResult:
    """Where things stand, and what to run next."""
    return await run(call, "status")


async def show(
    call: Call,
    id: Annotated[str, _about("Any id, `head`, or a live claim's name.")],
    scenario: Annotated[str | None, _about("Show its trace on this scenario.")] = None,
) -> CallToolResult:
    """Read a sha, candidate, claim, scenario, delta, trace, recording, residue or ledger file."""
    return await run(call, "show", id, scenario=scenario)


async def compare(
    call: Call,
    a: str,
    b: str,
    diff: Annotated[bool, _about("Add the files' diff.")] = False,
    limit: Limit = None,
) -> CallToolResult:
    """What differs between two shas or candidates: files, claims and recorded traces."""
    return await run(call, "compare", a, b, diff=diff, limit=limit)


async def log(
    call: Call,
    kinds: Annotated[Texts, _about("Such as hatch, delta, mint, death, sha_transition.")] = (),
    claim: Claim = None,
    seat: Annotated[str | None, _about("Only what this seat did.")] = None,
    after: Date = None,
    before: Date = None,
    limit: Limit = None,
) -> CallToolResult:
    """List the ledger, newest first."""
    only: dict[str, Value] = {"claim": claim, "seat": seat, "after": after, "before": before}
    return await run(call, "log", kind=kinds, limit=limit, **only)


async def graveyard(call: Call, claim: Claim = None, limit: Limit = None) -> CallToolResult:
    """List the dead candidates, newest first, with what killed each."""
    return await run(call, "graveyard", claim=claim, limit=limit)


async def residue(
    call: Call,
    kind: Annotated[str | None, _about("unlanded, uncitable or failing.")] = None,
    like: Annotated[str | None, _about("List the whole group that this item is in.")] = None,
    open: Annotated[bool, _about("Leave out what is resolved.")] = False,
    limit: Limit = None,
) -> CallToolResult:
    """List what nobody foresaw, in groups of similar items."""
    return await run(call, "residue", kind=kind, like=like, open=open, limit=limit)


async def check(
    call: Call,
    since: Annotated[str | None, _about("A git revision: list the deaths since then.")] = None,
    replay: Annotated[bool, _about("Press the working bundle afresh, as CI will.")] = False,
    current: Annotated[bool, _about("Assert that the working bundle has clicked.")] = False,
) -> CallToolResult:
    """Assert the invariants, and say how to repair each breach. It cannot accept a death."""
    return await run(call, "check", since=since, replay=replay, current=current)


async def hatch(
    call: Call,
    message: Message = None,
    parent: Parent = None,
    folder: Folder = None,
    patch: Patch = None,
    kill: Kill = None,
) -> CallToolResult:
    """Make a candidate, and run nothing. If it has died before, `buried` gives the cause."""
    return await run(call, "hatch", **_change(call, message, parent, folder, patch, kill))


async def press(
    call: Call,
    candidates: Candidates = (),
    tags: Annotated[Texts, _about("Only these tags; or, with setups, their tags.")] = (),
    scenarios: Annotated[Texts, _about("Only these scenarios.")] = (),
    setups: Setups = None,
    world: World = None,
    seeds: Seeds = None,
    hide: Hide = (),
    text: Text = None,
    no_cache: NoCache = False,
    fail_fast: FailFast = False,
) -> CallToolResult:
    """Run the scenarios, or fresh setups, and return the deltas. It makes no sha and no grave."""
    how: dict[str, Value] = {"tag": tags, "scenario": scenarios, "world": world, "hide": hide}
    how |= {"seeds": seeds, "text": text, "no_cache": no_cache, "fail_fast": fail_fast}
    with setups_file(call, setups) as file:
        return await run(call, "press", *candidates, setups=file, **how)


async def click(
    call: Call,
    candidates: Candidates = (),
    message: Message = None,
    parent: Parent = None,
    folder: Folder = None,
    patch: Patch = None,
    kill: Kill = None,
    revive: Annotated[Texts, _about("Killed tests of an adopted project, to let in again.")] = (),
    no_cache: NoCache = False,
    fail_fast: FailFast = False,
) -> CallToolResult:
    """Run every scenario twice. With no delta the change gets a `sha`; with any, a `grave`."""
    change = _change(call, message, parent, folder, patch, kill) | {"revive": revive}
    return await run(call, "click", *candidates, no_cache=no_cache, fail_fast=fail_fast, **change)


async def mint(
    call: Call,
    deltas: Annotated[Texts, _about("Ids to freeze: deltas, recordings or residue.")] = (),
    setups: Setups = None,
    world: World = None,
    seeds: Seeds = None,
    tags: Annotated[Texts, _about("Tags for claims to watch.")] = (),
    hide: Hide = (),
    text: Text = None,
    dry_run: Annotated[bool, _about("Freeze nothing. Do this first, and read `warnings`.")] = False,
    passing: Annotated[bool, _about("Leave the red ones in residue.")] = False,
) -> CallToolResult:
    """Freeze setups as scenarios. This cannot be undone: every later change must pass them."""
    how: dict[str, Value] = {"world": world, "tag": tags, "hide": hide, "text": text}
    how |= {"seeds": seeds, "dry_run": dry_run, "passing": passing}
    with setups_file(call, setups) as file:
        return await run(call, "mint", *deltas, setups=file, **how)


async def hunt(
    call: Call,
    candidate: Annotated[str | None, _about("The default is the working bundle.")] = None,
    count: Annotated[int | None, _about("How many setups each strategy draws.")] = None,
    seed: Annotated[str | None, _about("The same seed draws the same setups.")] = None,
    strategies: Annotated[Texts, _about("Only these strategies.")] = (),
    dry_run: Annotated[bool, _about("Mint nothing.")] = False,
) -> CallToolResult:
    """Press fresh setups, shrink a red one to the smallest, and mint it."""
    how: dict[str, Value] = {"count": count, "seed": seed, "strategy": strategies}
    return await run(call, "hunt", *filter(None, [candidate]), dry_run=dry_run, **how)


async def checkout(
    call: Call, id: Annotated[str, _about("A sha, a candidate, or `head`.")]
) -> CallToolResult:
    """Make the working bundle this one. Work that was never hatched is not overwritten."""
    return await run(call, "checkout", id)


def _change(
    call: Call, message: Message, parent: Parent, folder: Folder, patch: Patch, kill: Kill
) -> dict[str, Value]:
    paths = {"from": inside(call, folder), "patch": inside(call, patch)}
    deaths = {"kill": list(kill), "why": list(kill.values())} if kill else {}
    return {"message": message, "parent": parent, **paths, **deaths}


READING: tuple[Tool, ...] = brief, status, show, compare, log, graveyard, residue, check
RECORDING: tuple[Tool, ...] = hatch, press, click, mint, hunt, checkout
