"""Build the fixtures that a bundle's worlds give to scenarios, pin them, and check the pins."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from physics.core.bundle import Bundle
from physics.core.claims.commitments import WORLD, Unmet
from physics.core.encoding import Json, decode, encode, plain
from physics.core.errors import Refusal
from physics.core.ids import hash_value, short
from physics.core.scenario import Scenario
from physics.core.state import Commitment
from physics.core.words import pluralize, truncate
from physics.engine.derived import (
    NO_VALUE,
    derive_all,
    derive_limits,
    describe_failure,
    digests_of,
    values_of,
)
from physics.engine.session import Session
from physics.execution.pair import line_for
from physics.execution.protocol import FAILED, STEPPED, Fault, WorkerSpec
from physics.world import world

UNBUILT = NO_VALUE
"""Fixtures whose world did not build have this digest."""


def world_code_hash(world: str, bundle: Bundle) -> str:
    """Return a hash of the files of derive that a world needs."""
    return hash_value("code", plain(bundle.files_needed_by(world)))


class Fixtures:
    """The fixtures of some scenarios. Creating this builds those that are not cached yet."""

    def __init__(
        self, bundle: Bundle, scenarios: Sequence[Scenario], session: Session, *, attempt: int = 1
    ) -> None:
        """Build in workers, and cache, the fixtures that the scenarios' worlds have yet to build.

        Refuse a world that crashes or overruns on one scenario after another. Each `attempt` has
        its own processes and cache.
        """
        self._bundle = bundle
        self._session = session
        self._by_world: dict[str, list[Scenario]] = {}
        for scenario in [scenario for scenario in scenarios if scenario.frame.world]:
            self._by_world.setdefault(scenario.frame.world or "", []).append(scenario)
        self.keys: dict[str, str] = {}
        """This has a key for each world, which covers its code and all that it can see."""
        self.stepped: set[str] = set()
        """These are the stepped worlds among those that `given` has met."""
        self._unloaded: dict[str, str] = {}
        for name, members in self._by_world.items():
            files = bundle.files_needed_by(name)
            config = {"world": name, "code": world_code_hash(name, bundle) if files else None}
            spec = session.executor.derive_spec("world", config, files, bundle, attempt)
            self.keys[name] = spec.key
            failure = derive_all(spec, members, _setups, derive_limits(bundle), session)
            if failure and failure.fault == Fault.UNLOADED:
                self._unloaded[name] = failure.detail
            elif failure:
                cause = (
                    f"The world {name} {describe_failure(failure)}, on one scenario after another."
                )
                raise Refusal(cause, "Fix it, raise that budget, or remove it and kill it.")

    def given(self, scenarios: Sequence[Scenario]) -> list[bytes]:
        """Return the encoded fixtures of each scenario.

        Where a world failed they are `FAILED` alone, since the body must not learn the reason.
        """
        built: dict[str, bytes] = {}
        for name, key in self.keys.items():
            if name not in self._unloaded:
                built |= values_of(
                    key, [s for s in scenarios if s.frame.world == name], self._session
                )

        def fixtures_of(scenario: Scenario) -> bytes:
            """Return the fixtures of a scenario that has a world or hidden keys."""
            if scenario.frame.world is None:
                return encode(world(decode(scenario.setup), hide=scenario.frame.hide))
            fixtures = built.get(scenario.id, FAILED)
            if fixtures.startswith(STEPPED):
                self.stepped.add(scenario.frame.world)
                return fixtures.partition(b" ")[2]
            return FAILED if fixtures.startswith(FAILED) else fixtures

        return [fixtures_of(s) if s.frame.world or s.frame.hide else s.setup for s in scenarios]

    def compatible_with_first(
        self, batch: Sequence[Scenario], given: Sequence[bytes]
    ) -> list[bool] | None:
        """Return, for each scenario, whether it has the same stepped world as the first, if any.

        Return None if no stepped world has been met.
        """
        worlds = list(map(self._stepped_world, batch, given)) if self.stepped else []
        return [name == worlds[0] for name in worlds] or None

    def request(
        self, body: WorkerSpec, batch: Sequence[Scenario], given: Sequence[bytes], **bounds: Json
    ) -> tuple[WorkerSpec, Sequence[bytes]]:
        """Return the spec of the worker that runs a batch, and the lines to send to it.

        For a stepped world the spec has the world's worker as its partner, and `bounds` limit the
        body. Otherwise they are just `body` and `given`.
        """
        if (name := self._stepped_world(batch[0], given[0])) is None:
            return body, given
        lines = [
            line_for({"given": decode(g), **bounds}, {"setup": decode(s.setup)}, close=True)
            for s, g in zip(batch, given, strict=True)
        ]
        return self.paired_spec(body, name), lines

    def _stepped_world(self, scenario: Scenario, given: bytes) -> str | None:
        """Return the name of a scenario's world if that is stepped and has built it, or None."""
        is_stepped = scenario.frame.world in self.stepped and given != FAILED
        return scenario.frame.world if is_stepped else None

    def paired_spec(self, body: WorkerSpec, name: str) -> WorkerSpec:
        """Return a body's spec with the worker of a stepped world as its partner."""
        bundle = self._bundle
        config = {"world": name, "trace_mb": bundle.budgets.trace_mb}
        files = bundle.files_needed_by(name)
        partner = self._session.executor.derive_spec(
            "stepped_world", config, files, bundle, body.attempt
        )
        return replace(body, partner=partner)

    def digests(self, name: str) -> dict[str, str]:
        """Return the digest of the fixtures of each scenario of a world, by the scenario's id."""
        is_built = name in self.keys and name not in self._unloaded
        built = digests_of(self.keys[name], self._session) if is_built else {}
        return {s.id: built.get(s.id, UNBUILT) for s in self._by_world.get(name, ())}

    def failure_reason(self, scenario: Scenario) -> str:
        """Return the reason why a scenario's world did not build it."""
        name = scenario.frame.world or ""
        if name in self._unloaded:
            return self._unloaded[name]
        answer = values_of(self.keys[name], [scenario], self._session)[scenario.id]
        return answer.removeprefix(FAILED).decode(errors="replace")

    def require_built(self, hint: str) -> None:
        """Refuse, with this hint, if some world does not build one of its scenarios."""
        for name, scenarios in self._by_world.items():
            digests = self.digests(name)
            if bad := next((s for s in scenarios if digests[s.id] == UNBUILT), None):
                cause = f"The world {name} does not build {_format_setup(bad)}"
                raise Refusal(f"{cause}: {self.failure_reason(bad)}", hint)

    def require_repeatable(self, name: str) -> None:
        """Build a world again in other processes and in reverse order, and refuse if it differs."""
        scenarios = self._by_world.get(name, [])
        first = self.digests(name)
        again = Fixtures(self._bundle, scenarios[::-1], self._session, attempt=2).digests(name)
        if bad := next((s for s in scenarios if first[s.id] != again[s.id]), None):
            cause = f"The world {name} builds {_format_setup(bad)} differently each time."
            raise Refusal(cause, "Take all chance from the generator that is its second argument.")

    def unmet(self, live: Iterable[Commitment]) -> list[Unmet]:
        """Return the worlds whose fixtures are no longer those that the ledger pinned.

        A changed world is built a second time, and is refused if the two builds differ.
        """
        found = []
        pins = [commitment for commitment in live if commitment.label.startswith(WORLD)]
        for label in sorted({commitment.label for commitment in pins}):
            name = label.removeprefix(WORLD)
            now = self.digests(name)
            changed = {pin.id: self._changed_since(pin, now) for pin in pins if pin.label == label}
            if ids := {identity for scenarios in changed.values() for identity in scenarios}:
                self.require_repeatable(name)  # Otherwise no death would ever settle it.
                broken = tuple(commitment for commitment in pins if changed.get(commitment.id))
                found.append(Unmet(label, broken, self._describe_change(name, ids, now)))
        return found

    def _changed_since(self, pin: Commitment, digests: dict[str, str]) -> list[str]:
        """Return the ids of the scenarios whose digests differ from those that a pin recorded."""
        pinned = self._session.store.table(pin.value)
        return [scenario for scenario, digest in pinned.items() if digests.get(scenario) != digest]

    def _describe_change(self, name: str, changed: set[str], now: dict[str, str]) -> str:
        """Describe how a world has changed, for the refusal that says it would die."""
        change = f"the world {name} gives {pluralize(len(changed), 'scenario')} other fixtures"
        self.given(self._by_world.get(name, [])[:1])
        if name in self.stepped:
            change = f"the world {name} writes the traces, and its code or its fixtures changed"
        for scenario in self._by_world.get(name, ()):
            if scenario.id in changed and now[scenario.id] == UNBUILT:
                change += (
                    f" (it does not build {short(scenario.id)}: {self.failure_reason(scenario)})"
                )
                break
        return f"{change}, so the old world would die"

    def pins(self, dying: Iterable[Unmet]) -> list[Commitment]:
        """Return commitments to the current fixtures of the dying worlds, to take their place.

        The tables of their digests are stored.
        """
        store = self._session.store
        labels = [unmet.label for unmet in dying]
        return [
            Commitment(label, store.put_table(self.digests(label.removeprefix(WORLD))))
            for label in labels
            if label.startswith(WORLD)
        ]


def _format_setup(scenario: Scenario) -> str:
    """Return a scenario's setup as text of at most 200 characters, for a message."""
    return truncate(repr(decode(scenario.setup)), 200)


def _setups(scenarios: Sequence[Scenario]) -> list[bytes]:
    """Return the encoded setup of each scenario."""
    return [scenario.setup for scenario in scenarios]


def pin_fixtures(
    bundle: Bundle | None, session: Session, scenarios: Sequence[Scenario]
) -> list[Commitment]:
    """Return a list of one commitment to the fixtures of scenarios that share a world.

    The world is built twice, and is refused unless both builds succeed and agree. The list is empty
    if they have no world.
    """
    world = scenarios[0].frame.world
    if world is None:
        return []
    assert bundle is not None, "a world needs a bundle to build it"
    fixtures = Fixtures(bundle, scenarios, session)
    fixtures.require_built("Fix the setup or the world. Nothing was minted.")
    fixtures.require_repeatable(world)
    table = session.store.put_table(fixtures.digests(world))
    return [Commitment(WORLD + world, table, hash_value("origin", session.store.parents))]
