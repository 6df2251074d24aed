"""mint: freeze a setup as a scenario. Nothing else can add to the frozen set."""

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
    """Freeze a setup, with `more` of the same frame and label, and return the new scenarios.

    Either all are frozen or none is. Their class is that of the `delta` that they came from, or
    `founding` if there is none. A setup that is frozen already only gains the tags that it does not
    have. `pins` returns the commitments that hold the new scenarios' fixtures as they are now.
    """
    setups, tags = [setup, *more], setup.tags
    ids = [scenario.id for scenario in setups]
    known = {scenario.id: scenario for scenario in frozen(session.store, ids)}
    label = Label(delta.cls if delta else FOUNDING, tuple(tags))
    new = [scenario._replace(labels=(label,)) for scenario in setups if scenario.id not in known]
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
    """Write the scenarios' files, and append the ledger entry that mints them under one label."""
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
