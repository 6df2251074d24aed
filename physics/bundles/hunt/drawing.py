"""The command's end of a strategy, which runs in a worker of derive."""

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
from physics.core.words import nearest
from physics.engine.derived import derive_limits, explain
from physics.engine.roles.draw import SEARCH_SIZE, key_of
from physics.engine.session import Session
from physics.execution.extras import require_extra
from physics.execution.protocol import FAILED, Request

DRAWN = "drawn"
"""The class of a setup until it is minted. A claim that watches a class does not select it."""


class Drawer:
    """One strategy with one seed. Its setups come from numbered searches, each with a seed."""

    def __init__(self, strategy: Strategy, seed: str, bundle: Bundle, session: Session) -> None:
        require_extra("hunt", "Hunting", "hypothesis")
        self.strategy = strategy
        self._seed = seed
        self._bundle = bundle
        self._session = session
        self._label = Label(DRAWN, tuple(strategy.tags))
        self._searches: dict[str, int] = {}
        """The search that first drew each setup."""
        config, files = {"strategy": strategy.name}, bundle.behind(strategy.name)
        self._spec = session.executor.derive_spec("draw", config, files, bundle)

    def draw(self, most: int) -> Iterator[Scenario]:
        """Distinct setups, until there are `most` or a whole search brings no new one."""
        for search in count():
            before = len(self._searches)
            drawn = self._subjects(self._ask(search, most=SEARCH_SIZE)["setups"])
            if not search:
                self._require_hidden(drawn)
            for subject in drawn:
                if subject.id not in self._searches:
                    self._searches[subject.id] = search
                    yield subject
                    if len(self._searches) == most:
                        return
            if len(self._searches) == before:
                return

    def smaller(self, start: Scenario, red: Mapping[bytes, bool], most: int) -> list[Scenario]:
        """The next setups that the shrinker would try, given which ones are red."""
        return self._subjects(self._shrinking(start, red, most)["setups"])

    def smallest(self, start: Scenario, red: Mapping[bytes, bool]) -> Scenario:
        """Where the shrinker ends, if every setup that was not tried is green."""
        setup = encode(self._shrinking(start, red, 0)["smallest"])
        return self._subjects([decode(setup)])[0] if red.get(setup) else start

    def unbuilt(self, subjects: Sequence[Scenario]) -> dict[str, str]:
        """Why the world refuses each of the setups that it refuses."""
        if not (world := self.strategy.world):
            return {}
        fixtures = Fixtures(self._bundle, subjects, self._session)
        digests = fixtures.digests(world)
        return {s.id: fixtures.why(s) for s in subjects if digests[s.id] == UNBUILT}

    def refusal(self, problem: str, hint: str = "Mend it in derive/.") -> Refusal:
        return Refusal(f"The strategy {self.strategy.name} {problem.rstrip('.')}.", hint)

    def close(self) -> None:
        self._session.executor.pool.dismiss(self._spec)

    def _shrinking(self, start: Scenario, red: Mapping[bytes, bool], most: int) -> Json:
        keys = {key_of(setup): is_red for setup, is_red in red.items()}
        return self._ask(self._searches[start.id], most=most, start=key_of(start.setup), red=keys)

    def _ask(self, search: int, **request: Json) -> Json:
        seed = hash_value("search", [self._seed, self.strategy.name, search])
        line, limits = encode({"seed": seed, **request}), derive_limits(self._bundle)
        try:
            answers, failure = self._session.executor.run_to_the_end(
                Request(self._spec, [line], limits)
            )
        except KeyboardInterrupt:  # between presses, nothing is half recorded
            raise Interrupted from None
        if failure:
            raise self.refusal(f"failed: {explain(failure)}")
        if answers[0].startswith(FAILED):
            raise self.refusal(f"failed: {answers[0][1:].decode(errors='replace')}")
        return decode(answers[0])

    def _subjects(self, setups: Sequence[Json]) -> list[Scenario]:
        encoded = list(map(encode, setups))
        if any(len(setup) > MAX_SETUP_MB << 20 for setup in encoded):
            hint = "Build large data in a world, from a small setup."
            raise self.refusal(f"drew a setup over the limit of {MAX_SETUP_MB} MB", hint)
        return ad_hoc(encoded, self.strategy.frame, self._label)

    def _require_hidden(self, subjects: Sequence[Scenario]) -> None:
        """A slip in `hide` would show the body what it must not see."""
        keys = {key for subject in subjects for key in decode(subject.setup)}
        if absent := sorted(set(self.strategy.hide) - keys):
            raise self.refusal(f"drew no key {absent[0]!r} to hide", nearest(absent[0], keys))
