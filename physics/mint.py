"""mint: the only way into the frozen set."""

from collections.abc import Sequence
from dataclasses import asdict

from physics.claims.terms import WORLD
from physics.data.bundle import Bundle
from physics.data.delta import Delta
from physics.data.ids import hash_value
from physics.data.scenario import FOUNDING, Label, Scenario
from physics.data.state import Entry, Kind, Term
from physics.engine.session import Session
from physics.evaluators.worlds import Fixtures
from physics.ledger import append
from physics.scenarios import frozen, put


def mint(
    delta: Delta | None,
    setup: Scenario,
    *,
    bundle: Bundle | None,
    session: Session,
    more: Sequence[Scenario] = (),
) -> list[Scenario]:
    """Freeze a setup, and `more` of the same frame and label, all or none. Return the new ones.

    With no delta, they are founding. One that is frozen already gains any tags that it lacks.
    `bundle` builds their world, if they have one.
    """
    setups, tags = [setup, *more], setup.tags
    known = {scenario.id: scenario for scenario in frozen(session.store, [s.id for s in setups])}
    label = Label(delta.cls if delta else FOUNDING, tuple(tags))
    new = [each._replace(labels=(label,)) for each in setups if each.id not in known]
    if new:
        _record(new, label, delta, _pins(new, bundle, session), session)

    retagged: dict[Label, list[Scenario]] = {}
    for scenario in known.values():
        if not set(tags) <= set(scenario.tags):
            wider = Label(scenario.labels[0].cls, tuple(sorted({*tags, *scenario.tags})))
            retagged.setdefault(wider, []).append(scenario)
    for wider, scenarios in retagged.items():
        _record(scenarios, wider, delta, [], session)
    return new


def _record(
    scenarios: Sequence[Scenario],
    label: Label,
    delta: Delta | None,
    births: list[Term],
    session: Session,
) -> None:
    fields = {
        "count": len(scenarios),
        "class": label.cls,
        "tags": list(label.tags),
        "delta": delta and delta.id,
        **scenarios[0].frame.to_json(),
        **put(scenarios, session.store),
        "births": [asdict(term) for term in births],
    }
    append(Entry(Kind.MINT, fields), store=session.store)


def _pins(scenarios: Sequence[Scenario], bundle: Bundle | None, session: Session) -> list[Term]:
    """Build the world twice, and keep the digests of fixtures that came out the same."""
    world = scenarios[0].frame.world
    if world is None:
        return []
    assert bundle is not None, "a world needs a bundle to build it"
    fixtures = Fixtures(bundle, scenarios, session)
    fixtures.require_built("Mend the setup or the world. Nothing was minted.")
    fixtures.require_repeatable(world)
    table = session.store.put_table(fixtures.digests(world))
    return [Term(WORLD + world, table, hash_value("origin", session.store.parents))]
