"""mint: the only way into the frozen set."""

from collections.abc import Callable, Sequence
from dataclasses import asdict

from physics.core.delta import Delta
from physics.core.scenario import FOUNDING, Label, Scenario
from physics.core.state import Commitment, Entry, Kind
from physics.engine.session import Session
from physics.ledger import append
from physics.scenarios import frozen, put


def mint(
    delta: Delta | None,
    setup: Scenario,
    *,
    pins: Callable[[Sequence[Scenario]], list[Commitment]],
    session: Session,
    more: Sequence[Scenario] = (),
) -> list[Scenario]:
    """Freeze a setup, and `more` of the same frame and label, all or none. Return the new ones.

    With no delta, they are founding. One that is frozen already gains any tags that it lacks.
    `pins` returns the commitments that hold the new scenarios' fixtures as they are now.
    """
    setups, tags = [setup, *more], setup.tags
    known = {scenario.id: scenario for scenario in frozen(session.store, [s.id for s in setups])}
    label = Label(delta.cls if delta else FOUNDING, tuple(tags))
    new = [each._replace(labels=(label,)) for each in setups if each.id not in known]
    if new:
        _record(new, label, delta, pins(new), session)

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
    births: list[Commitment],
    session: Session,
) -> None:
    fields = {
        "count": len(scenarios),
        "class": label.cls,
        "tags": list(label.tags),
        "delta": delta and delta.id,
        **scenarios[0].frame.to_json(),
        **put(scenarios, session.store),
        "births": [asdict(commitment) for commitment in births],
    }
    append(Entry(Kind.MINT, fields), store=session.store)
