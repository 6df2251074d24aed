"""Ask a worker to draw and shrink setups with one of a bundle's Hypothesis strategies."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from physics.bundles.setups.files import MAX_SETUP_MB
from physics.bundles.worlds import UNBUILT, Fixtures
from physics.core.bundle import Bundle
from physics.core.encoding import Json, decode, encode
from physics.core.errors import Interrupted, Refusal
from physics.core.hunt import Strategy
from physics.core.ids import hash_value
from physics.core.scenario import Label, Scenario, ad_hoc
from physics.core.words import did_you_mean
from physics.engine.derived import derive_limits, describe_failure
from physics.engine.roles.draw import SEARCH_SIZE, key_of
from physics.engine.session import Session
from physics.execution.extras import require_extra
from physics.execution.protocol import FAILED, Request

DRAWN = "drawn"
"""A setup has this class until it is minted. A claim that watches a class does not select it."""


class Drawer:
    """A source of setups for one strategy and seed.

    It runs numbered searches, each with its own seed.
    """

    def __init__(self, strategy: Strategy, seed: str, bundle: Bundle, session: Session) -> None:
        """Prepare to draw with one strategy and seed. Refuse if Hypothesis is not installed."""
        require_extra("hunt", "Hunting", "hypothesis")
        self.strategy = strategy
        self._seed = seed
        self._bundle = bundle
        self._session = session
        self._label = Label(DRAWN, tuple(strategy.tags))
        self._searches: dict[str, int] = {}
        """This maps the id of each setup to the number of the search that first drew it."""
        config = {"strategy": strategy.name}
        files = bundle.files_needed_by(strategy.name)
        self._spec = session.executor.derive_spec("draw", config, files, bundle)

    def draw(self, most: int) -> Iterator[Scenario]:
        """Yield distinct setups, until there are `most` or a whole search brings no new one.

        Refuse if the strategy fails, draws too large a setup, or never draws a key that it hides.
        """
        for search in count():
            before = len(self._searches)
            drawn = self._as_scenarios(self._ask(search, most=SEARCH_SIZE)["setups"])
            if not search:
                self._require_hidden_keys(drawn)
            for scenario in drawn:
                if scenario.id not in self._searches:
                    self._searches[scenario.id] = search
                    yield scenario
                    if len(self._searches) == most:
                        return
            if len(self._searches) == before:
                return

    def smaller(self, start: Scenario, red: Mapping[bytes, bool], most: int) -> list[Scenario]:
        """Return up to `most` setups that the shrinker would try next, starting from `start`.

        `red` says of each encoded setup that has been tried whether it fails.
        """
        return self._as_scenarios(self._replay_shrink(start, red, most)["setups"])

    def smallest(self, start: Scenario, red: Mapping[bytes, bool]) -> Scenario:
        """Return the setup on which the shrinker ends, if every untried setup is green.

        `red` says of each tried setup whether it fails. If none that is smaller does, this is
        `start`.
        """
        setup = encode(self._replay_shrink(start, red, 0)["smallest"])
        return self._as_scenarios([decode(setup)])[0] if red.get(setup) else start

    def unbuilt(self, scenarios: Sequence[Scenario]) -> dict[str, str]:
        """Map the id of each setup that the strategy's world does not build to the reason."""
        if not (world := self.strategy.world):
            return {}
        fixtures = Fixtures(self._bundle, scenarios, self._session)
        digests = fixtures.digests(world)
        return {s.id: fixtures.failure_reason(s) for s in scenarios if digests[s.id] == UNBUILT}

    def refusal(self, problem: str, hint: str = "Fix it in derive/.") -> Refusal:
        """Return a refusal that names this strategy and its problem."""
        return Refusal(f"The strategy {self.strategy.name} {problem.rstrip('.')}.", hint)

    def close(self) -> None:
        """End the strategy's workers."""
        self._session.executor.pool.end_idle_workers(self._spec)

    def _replay_shrink(self, start: Scenario, red: Mapping[bytes, bool], most: int) -> Json:
        """Replay the search that drew `start`, with these known outcomes, and return its answer."""
        keys = {key_of(setup): is_red for setup, is_red in red.items()}
        return self._ask(self._searches[start.id], most=most, start=key_of(start.setup), red=keys)

    def _ask(self, search: int, **request: Json) -> Json:
        """Send a request about a numbered search to the worker, and return the decoded answer.

        Refuse if the strategy fails.
        """
        seed = hash_value("search", [self._seed, self.strategy.name, search])
        line = encode({"seed": seed, **request})
        limits = derive_limits(self._bundle)
        try:
            answers, failure = self._session.executor.run_to_the_end(
                Request(self._spec, [line], limits)
            )
        except KeyboardInterrupt:  # Between presses, nothing is half recorded.
            raise Interrupted from None
        if failure:
            raise self.refusal(f"failed: {describe_failure(failure)}")
        if answers[0].startswith(FAILED):
            raise self.refusal(f"failed: {answers[0][1:].decode(errors='replace')}")
        return decode(answers[0])

    def _as_scenarios(self, setups: Sequence[Json]) -> list[Scenario]:
        """Turn drawn setups into unfrozen scenarios, and refuse one that is too large."""
        encoded = list(map(encode, setups))
        if any(len(setup) > MAX_SETUP_MB << 20 for setup in encoded):
            hint = "Build large data in a world, from a small setup."
            raise self.refusal(f"drew a setup over the limit of {MAX_SETUP_MB} MB", hint)
        return ad_hoc(encoded, self.strategy.frame, self._label)

    def _require_hidden_keys(self, scenarios: Sequence[Scenario]) -> None:
        """Refuse if no setup has a key that `hide` names, since a typo would expose a key."""
        keys = {key for scenario in scenarios for key in decode(scenario.setup)}
        if absent := sorted(set(self.strategy.hide) - keys):
            raise self.refusal(f"drew no key {absent[0]!r} to hide", did_you_mean(absent[0], keys))
