"""The fixtures that one bundle gives some scenarios, and whether they are the pinned ones."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from physics.core.bundle import Bundle
from physics.core.claims.commitments import WORLD, Unmet
from physics.core.encoding import Json, decode, encode, plain
from physics.core.errors import Refusal
from physics.core.ids import hash_value, short
from physics.core.scenario import Scenario
from physics.core.state import Commitment
from physics.core.words import count, cut
from physics.engine.derived import (
    NO_VALUE,
    derive_all,
    derive_limits,
    digests_of,
    explain,
    values_of,
)
from physics.engine.session import Session
from physics.execution.pair import line_for
from physics.execution.protocol import FAILED, STEPPED, Fault, WorkerSpec
from physics.world import world

UNBUILT = NO_VALUE
"""The digest of fixtures whose world did not build."""


def code_of(world: str, bundle: Bundle) -> str:
    return hash_value("code", plain(bundle.behind(world)))


class Fixtures:
    """Making one builds whatever this command and the cache do not have yet."""

    def __init__(
        self, bundle: Bundle, scenarios: Sequence[Scenario], session: Session, *, attempt: int = 1
    ) -> None:
        self._bundle = bundle
        self._session = session
        self._by_world: dict[str, list[Scenario]] = {}
        for scenario in [scenario for scenario in scenarios if scenario.frame.world]:
            self._by_world.setdefault(scenario.frame.world or "", []).append(scenario)
        self.keys: dict[str, str] = {}
        """For each world, a key that covers its code and all that it can see."""
        self.stepped: set[str] = set()
        """The worlds that answer back, among those that `given` has met."""
        self._unloaded: dict[str, str] = {}
        for name, subjects in self._by_world.items():
            files = bundle.behind(name)
            config = {"world": name, "code": code_of(name, bundle) if files else None}
            spec = session.executor.derive_spec("world", config, files, bundle, attempt)
            self.keys[name] = spec.key
            failure = derive_all(spec, subjects, _setups, derive_limits(bundle), session)
            if failure and failure.fault == Fault.UNLOADED:
                self._unloaded[name] = failure.detail
            elif failure:
                cause = f"The world {name} {explain(failure)}, on one scenario after another."
                raise Refusal(cause, "Mend it, raise that budget, or remove it and kill it.")

    def given(self, scenarios: Sequence[Scenario]) -> list[bytes]:
        """Encoded; or `FAILED` alone, since why a world failed is none of the body's business."""
        built: dict[str, bytes] = {}
        for name, key in self.keys.items():
            if name not in self._unloaded:
                built |= values_of(
                    key, [s for s in scenarios if s.frame.world == name], self._session
                )

        def framed(scenario: Scenario) -> bytes:
            if scenario.frame.world is None:
                return encode(world(decode(scenario.setup), hide=scenario.frame.hide))
            fixtures = built.get(scenario.id, FAILED)
            if fixtures.startswith(STEPPED):
                self.stepped.add(scenario.frame.world)
                return fixtures.partition(b" ")[2]
            return FAILED if fixtures.startswith(FAILED) else fixtures

        return [framed(s) if s.frame.world or s.frame.hide else s.setup for s in scenarios]

    def with_the_first(
        self, batch: Sequence[Scenario], given: Sequence[bytes]
    ) -> list[bool] | None:
        worlds = list(map(self._stepped_world, batch, given)) if self.stepped else []
        return [name == worlds[0] for name in worlds] or None

    def request(
        self, body: WorkerSpec, batch: Sequence[Scenario], given: Sequence[bytes], **bounds: Json
    ) -> tuple[WorkerSpec, Sequence[bytes]]:
        """`bounds` are for the body's side of a stepped contact."""
        if (name := self._stepped_world(batch[0], given[0])) is None:
            return body, given
        lines = [
            line_for({"given": decode(g), **bounds}, {"setup": decode(s.setup)}, close=True)
            for s, g in zip(batch, given, strict=True)
        ]
        return self.joined(body, name), lines

    def _stepped_world(self, scenario: Scenario, given: bytes) -> str | None:
        is_stepped = scenario.frame.world in self.stepped and given != FAILED
        return scenario.frame.world if is_stepped else None

    def joined(self, body: WorkerSpec, name: str) -> WorkerSpec:
        """A body's worker, with that of a stepped world as its partner."""
        bundle = self._bundle
        config = {"world": name, "trace_mb": bundle.budgets.trace_mb}
        files = bundle.behind(name)
        partner = self._session.executor.derive_spec(
            "stepped_world", config, files, bundle, body.attempt
        )
        return replace(body, partner=partner)

    def digests(self, name: str) -> dict[str, str]:
        is_built = name in self.keys and name not in self._unloaded
        built = digests_of(self.keys[name], self._session) if is_built else {}
        return {s.id: built.get(s.id, UNBUILT) for s in self._by_world.get(name, ())}

    def why(self, scenario: Scenario) -> str:
        """Why a scenario's world did not build."""
        name = scenario.frame.world or ""
        if name in self._unloaded:
            return self._unloaded[name]
        answer = values_of(self.keys[name], [scenario], self._session)[scenario.id]
        return answer.removeprefix(FAILED).decode(errors="replace")

    def require_built(self, hint: str) -> None:
        for name, scenarios in self._by_world.items():
            digests = self.digests(name)
            if bad := next((s for s in scenarios if digests[s.id] == UNBUILT), None):
                raise Refusal(
                    f"The world {name} does not build {_shown(bad)}: {self.why(bad)}", hint
                )

    def require_repeatable(self, name: str) -> None:
        """Build a world again, in other processes and the opposite order."""
        scenarios, first = self._by_world.get(name, []), self.digests(name)
        again = Fixtures(self._bundle, scenarios[::-1], self._session, attempt=2).digests(name)
        if bad := next((s for s in scenarios if first[s.id] != again[s.id]), None):
            cause = f"The world {name} builds {_shown(bad)} differently each time."
            raise Refusal(cause, "Take all chance from the generator that is its second argument.")

    def unmet(self, live: Iterable[Commitment]) -> list[Unmet]:
        """The worlds whose fixtures are no longer those that the ledger pinned."""
        found = []
        pins = [commitment for commitment in live if commitment.label.startswith(WORLD)]
        for label in sorted({commitment.label for commitment in pins}):
            name = label.removeprefix(WORLD)
            now = self.digests(name)
            changed = {
                commitment.id: [
                    k
                    for k, v in self._session.store.table(commitment.value).items()
                    if now.get(k) != v
                ]
                for commitment in pins
                if commitment.label == label
            }
            if ids := {identity for some in changed.values() for identity in some}:
                self.require_repeatable(name)  # or no death would ever settle it
                broken = tuple(commitment for commitment in pins if changed.get(commitment.id))
                found.append(Unmet(label, broken, self._how(name, ids, now)))
        return found

    def _how(self, name: str, changed: set[str], now: dict[str, str]) -> str:
        how = f"the world {name} gives {count(len(changed), 'scenario')} other fixtures"
        self.given(self._by_world.get(name, [])[:1])
        if name in self.stepped:
            how = f"the world {name} writes the traces, and its code or its fixtures changed"
        for scenario in self._by_world.get(name, ()):
            if scenario.id in changed and now[scenario.id] == UNBUILT:
                how += f" (it does not build {short(scenario.id)}: {self.why(scenario)})"
                break
        return f"{how}, so the old world would die"

    def pins(self, dying: Iterable[Unmet]) -> list[Commitment]:
        """The terms that take the place of dying worlds."""
        store, labels = self._session.store, (each.label for each in dying)
        return [
            Commitment(label, store.put_table(self.digests(label.removeprefix(WORLD))))
            for label in labels
            if label.startswith(WORLD)
        ]


def _shown(scenario: Scenario) -> str:
    return cut(repr(decode(scenario.setup)), 200)


def _setups(scenarios: Sequence[Scenario]) -> list[bytes]:
    return [scenario.setup for scenario in scenarios]


def pin_fixtures(
    bundle: Bundle | None, session: Session, scenarios: Sequence[Scenario]
) -> list[Commitment]:
    """Build the world twice, and keep the digests of fixtures that came out the same."""
    world = scenarios[0].frame.world
    if world is None:
        return []
    assert bundle is not None, "a world needs a bundle to build it"
    fixtures = Fixtures(bundle, scenarios, session)
    fixtures.require_built("Mend the setup or the world. Nothing was minted.")
    fixtures.require_repeatable(world)
    table = session.store.put_table(fixtures.digests(world))
    return [Commitment(WORLD + world, table, hash_value("origin", session.store.parents))]
