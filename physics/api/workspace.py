"""The one API. The command line, and every other front end, calls this and holds no logic."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from physics.api.reading import Reading
from physics.bundles.setups.request import Setups
from physics.commands.candidates import hatch_change, repeating, to_click
from physics.core.candidate import Candidate
from physics.core.encoding import Json
from physics.core.errors import Refusal
from physics.core.hunt import Hunted
from physics.core.options import Options, Progress
from physics.core.results import Adopted, Checked, Clicked, Draft, Landing, Minted, Pressed, Purged
from physics.core.storage.marker import bundle_place
from physics.core.storage.store import machine_faults
from physics.hatch import named
from physics.inputs import lookup
from physics.inputs.requests import Change, StrPath
from physics.inputs.working import working_folder, working_folder_in
from physics.scenarios import select
from physics.views.graves import burials

if TYPE_CHECKING:
    from physics.agents.loop.goals import Goal, Looped, Round
    from physics.agents.offers.files import Offer
    from physics.bundles.play.playing import Play
    from physics.commands.minting import Warn
    from physics.commands.tightening import Tightened
    from physics.engine.session import Session
    from physics.project.kept.results import KeptClaim, Retired
    from physics.talk.live.door import Door
    from physics.talk.live.results import Turn

_Result = TypeVar("_Result")


class Workspace(Reading):
    """A folder with `physics.yaml` in it.

    Each method is one command: it sees the ledger as it is then, and records all of its work or
    none. Ids can be any unique prefix. A `Refusal` says why nothing was recorded, and the way out.
    """

    @classmethod
    def init(cls, path: StrPath = ".", *, seat: str | None = None) -> Self:
        """Make a workspace, with a small working bundle unless one is there."""
        from physics.inputs.scaffold import scaffold

        with machine_faults():
            scaffold(Path(path))
        return cls(path, seat=seat)

    @classmethod
    def adopt(
        cls,
        path: StrPath = ".",
        *,
        arguments: Sequence[str] = (),
        python: str | None = None,
        network: bool = False,
        body: Sequence[str] = (),
        derive: Sequence[str] = (),
        reads: Sequence[str] = (),
        env: Sequence[str] = (),
        runner: Sequence[str] = (),
        leave_out: Sequence[str] = (),
        seat: str | None = None,
        options: Options = Options(),
    ) -> Adopted:
        """Make a workspace for a project that has tests, and click its first sha."""
        from physics.project.adoption.command import adopting, note_on
        from physics.project.adoption.settings import Asked

        runners = [runner] if isinstance(runner, str) else runner
        asked = Asked(arguments, python, network, body, derive, reads, env, runners, leave_out)
        folder = Path(path).resolve()
        with machine_faults(), adopting(folder, asked, options) as (choice, advice):
            workspace = cls(folder, seat=seat)
            (clicked,) = workspace.click(change=Change("Adopt the project"), options=options)
        notes = (*clicked.pressed.notes, *choice.notes, *note_on(advice, asked))
        pressed = replace(clicked.pressed, notes=notes)
        clicked = replace(clicked, pressed=pressed)
        return Adopted(workspace.root, choice.project, clicked, tuple(advice), choice.entry)

    def mint(
        self,
        setups: Setups,
        *,
        dry_run: bool = False,
        passing: bool = False,
        options: Options = Options(),
        warn: "Warn" = None,
    ) -> Minted:
        """Freeze founding setups.

        `dry_run` only shows what the head does on them. `passing` freezes those on which it has no
        delta, and leaves the rest in residue. Before the first sha, the working bundle stands in.
        `warn` is given any warnings before anything is frozen, and can raise to prevent that.
        """
        from physics.commands.minting import mint_setups

        with self._session("mint", options) as session:
            return mint_setups(setups, session, dry_run=dry_run, passing=passing, warn=warn)

    def mint_from(self, *ids: str, tags: Sequence[str] = (), warn: "Warn" = None) -> Minted:
        """Freeze the setups of these deltas, recordings or items of residue."""
        from physics.commands.minting import mint_from

        with self._session("mint", Options()) as session:
            return mint_from(ids, tags, session, warn)

    def hatch(self, change: Change = Change()) -> Candidate:
        """Make a candidate. One that would kill anything in silence is refused."""
        with self._store("hatch") as store, repeating((), change):
            return hatch_change(change, store)

    def hatch_all(self, changes: Iterable[Change]) -> list[Candidate]:
        """Make a population, in one ledger file."""
        with self._store("hatch") as store:
            return [hatch_change(change, store) for change in changes]

    def press(
        self,
        *candidates: str,
        tags: Sequence[str] = (),
        scenarios: Sequence[str] = (),
        setups: Setups | None = None,
        seeds: Sequence[int] | None = None,
        options: Options = Options(),
        each: Callable[[Pressed], None] | None = None,
        warn: "Warn" = None,
    ) -> list[Pressed]:
        """Replay candidates, or the working bundle, and return their deltas. This makes no sha.

        With `seeds`, the scenarios that have a `seed` are pressed under these instead.
        `each` is called with every result as soon as it is on the record.
        `warn` is first given any warnings that a mint of `setups` would give.
        """
        from physics.bundles.setups.seeds import reseeded
        from physics.commands.minting import freeze_suite, subjects_for, warned
        from physics.floor import press

        if setups and (tags or scenarios or seeds is not None):
            raise Refusal("Press either some scenarios or a file of setups.", "Leave one out.")
        with self._session("press", options) as session:
            if not options.cache:
                session.executor.pool.prepare()  # it loads while the scenarios are read
            freeze_suite(session)
            chosen = named(candidates, session.store)
            ids = [lookup.resolve(name, ["scenario"], session.store)[1] for name in scenarios]
            if setups:
                subjects = subjects_for(setups, chosen, session)
                warned([claim for one in chosen for claim in one.bundle.claims], subjects, warn)
            else:
                subjects = select(session.store, tags=tags, ids=ids)
            if seeds is not None:
                subjects = reseeded(subjects, seeds)
            whole = not (setups or tags or scenarios or seeds)
            results = _AsRecorded(session, each)
            for group in press(chosen, subjects, session=session, whole=whole):
                results.add(group)
            return list(results)

    def click(
        self,
        *candidates: str,
        change: Change = Change(),
        options: Options = Options(),
        each: Callable[[Clicked], None] | None = None,
        buried: Callable[[dict[str, Json]], None] | None = None,
    ) -> list[Clicked]:
        """Press the full set; then a sha or a grave for each. With no candidate, hatch first.

        Before any contact, `buried` is given the graves that hold their bundles already, by id.
        """
        from physics.commands.clicking import click_all
        from physics.commands.minting import freeze_suite

        with self._session("click", options) as session, repeating(candidates, change):
            freeze_suite(session)
            chosen = to_click(candidates, change, session)
            if buried:
                buried(burials(chosen, session.store))
            click_all(chosen, session, (results := _AsRecorded(session, each)).add)
            return list(results)

    def tighten(self, *bounds: str, message: str = "", options: Options = Options()) -> "Tightened":
        """Click the working bundle with its bounds, or some, set to what they measure now."""
        from physics.commands.tightening import tighten

        with self._session("tighten", options) as session:
            return tighten(bounds, message, session)

    def loop(
        self,
        goal: "Goal",
        *,
        out: StrPath | None = None,
        options: Options = Options(),
        each: "Callable[[Round], None]" = lambda done: None,
    ) -> "Looped":
        """Give copies of the head to the goal's seats, and click what each leaves.

        Each round is recorded as it ends, and the same goal goes on from there. `out` is a report.
        """
        from physics.agents.loop.looping import loop

        return loop(goal, self, None if out is None else Path(out), options, each)

    def kept(
        self, *tests: str, seconds: float = 120, options: Options = Options()
    ) -> "list[KeptClaim]":
        """The head's kept claims, or some, each with a planted bug that the tree's tests miss."""
        from physics.project.kept.retiring import chosen, weighed

        with self._unrecorded(options) as session:
            return weighed(chosen(tests, session.store), seconds, session)

    def retire(self, *tests: str, why: str, options: Options = Options()) -> "Retired":
        """Let kept claims die, by their names, globs or ids. No test in the tree is touched."""
        from physics.project.kept.retiring import chosen, retire

        if not tests:
            raise Refusal("No kept claim is named.", "Name some, or '*' for all, or add --covered.")
        with self._session("retire", options) as session:
            return retire(chosen(tests, session.store), why, session)

    def hunt(
        self,
        candidate: str | None = None,
        *,
        count: int | None = None,
        seed: str | None = None,
        strategies: Sequence[str] = (),
        dry_run: bool = False,
        options: Options = Options(),
    ) -> Hunted:
        """Press `count` fresh setups of each strategy; shrink the red ones, and mint them."""
        from physics.bundles.hunt.hunting import hunt_candidate

        with self._session("hunt", options) as session:
            return hunt_candidate(candidate, strategies, count, seed, session, dry_run=dry_run)

    def land(self, text: str) -> Landing:
        """Map a caller's text onto the working bundle's names, or queue it in residue."""
        return self.land_all([text])[0]

    def land_all(self, texts: Sequence[str], *, progress: Progress = None) -> list[Landing]:
        """The same for many texts, in one ledger file. A blank text is not queued."""
        from physics.talk.landing.command import land_texts

        with self._store("land") as store:
            return land_texts(texts, store, progress)

    def draft(
        self,
        item: str,
        name: str | None = None,
        *,
        only_open: bool = False,
        dry_run: bool = False,
        progress: Progress = None,
    ) -> Draft:
        """Make the group of this residue an intent in the working bundle, and a file of setups."""
        from physics.talk.residue.drafting import draft

        with self._store() as store:
            return draft(item, name, store, only_open=only_open, dry_run=dry_run, progress=progress)

    def door(self) -> "Door":
        """For live turns on the head, with workers that stay warm. Use it in a `with` block."""
        from physics.commands.evaluators import evaluator_for
        from physics.talk.live.door import Door

        return Door(self.root, self.seat, evaluator_for)

    def turn(
        self,
        text: str,
        *,
        conversation: str | None = None,
        given: Json = None,
        tags: Sequence[str] = (),
    ) -> "Turn":
        """One live turn, through a door of its own."""
        with self.door() as door:
            return door.turn(text, conversation=conversation, given=given, tags=tags)

    def play(self, world: str, setup: Json = None, *, candidate: str | None = None) -> "Play":
        """Step a candidate, or the working bundle, by hand. Use it in a `with` block."""
        from physics.bundles.play.playing import Play

        return Play(self.root, self.seat, world, {} if setup is None else setup, candidate)

    def offer(self, *names: str, write: bool = False) -> "list[Offer]":
        """Lines for AGENTS.md, the MCP settings and CI. Only with `write` is any file changed."""
        from physics.agents.offers.files import accept, offers

        with machine_faults():
            offered = offers(self.home, names)
            if write:
                accept(self.home, offered)
            return offered

    def checkout(
        self,
        name: str,
        *,
        to: StrPath | None = None,
        changing: Callable[[dict[str, str]], None] = lambda changes: None,
    ) -> Path:
        """Restore a sha or a candidate, to the working bundle or another folder.

        Before a project's files change, `changing` is told what will happen to each, by its path.
        """
        from physics.views.checkout import restore

        with self._store() as store:
            folder = working_folder(store).path if to is None else Path(to)
            restore(lookup.candidate_for(name, store), folder, store, changing)
            return folder

    def check(
        self,
        *,
        since: str | None = None,
        replay: bool = False,
        live: bool = False,
        current: bool = False,
        allow_deaths: str | None = None,
        allow: str = "",
        rewrite: bool = False,
        options: Options = Options(),
    ) -> Checked:
        """Assert the invariants, believing no cache. `docs/trust.md` says what each form shows."""
        from physics.commands.check.checking import check

        with machine_faults():
            return check(
                self.root,
                working_folder_in(self.root),
                replace(options, cache=False),
                since=since,
                replay=replay or live,
                live=live,
                current=current,
                allow_deaths=allow_deaths,
                allow=allow,
                rewrite=rewrite,
            )

    def purge(self, path: StrPath, *, why: str) -> Purged:
        """Remove every version of a file from the record. A relative path starts at `home`."""
        from physics.commands.purging import purge

        with self._store() as store:
            working, place = working_folder(store), self.home / path
            inside = os.path.relpath(place.parent.resolve() / place.name, working.path)
            return purge(inside, why, working, self.seat, store)

    def set_aside(self, why: str) -> Json:
        """Record that the damaged or forged records count no more. Return what went with them.

        It is refused if nothing is wrong, or if anything can be mended instead.
        """
        from physics.commands.check.setting_aside import set_aside

        with machine_faults():
            bundle_place(self.root)  # a newer format is refused here
            return set_aside(self.root, why, self.seat)


class _AsRecorded(list[_Result]):
    """Results, to which each group is added once it is on the record."""

    def __init__(self, session: "Session", each: Callable[[_Result], None] | None) -> None:
        self._commit, self._each = session.commit, each

    def add(self, group: list[_Result]) -> None:
        assert self._commit is not None, "a workspace's sessions can commit"
        self._commit()
        self.extend(group)
        if self._each:
            for result in group:
                self._each(result)
