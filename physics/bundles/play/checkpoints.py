"""Read a play's checkpoints and recordings back from the store."""

from physics.bundles.play.results import Step, setup_of
from physics.core.encoding import Json, encode
from physics.core.scenario import Frame, Label, Scenario, ad_hoc
from physics.core.state import Entry, Kind
from physics.core.storage.store import Store
from physics.inputs import lookup


def entry_for(prefix: str, store: Store) -> Entry:
    """Return the ledger entry of the checkpoint or recording whose id has this prefix."""
    _, identity = lookup.resolve(prefix, ["play"], store)
    return store.latest(Kind.PLAY, identity)


def steps_of(entry: Entry, store: Store) -> list[Step]:
    """Return the steps of a checkpoint or recording."""
    return list(map(Step.from_json, store.values(entry["steps"])))


def scenario_of(entry: Entry, store: Store) -> Scenario:
    """Return the scenario that minting a checkpoint or recording would freeze."""
    return ad_hoc([encode(setup_of(steps_of(entry, store)))], Frame(entry["world"]), Label())[0]


def as_json(entry: Entry, store: Store) -> Json:
    """Return a checkpoint or recording, with its steps, as the JSON that `physics show` gives."""
    facts = {key: entry[key] for key in ("of", "candidate", "world", "from", "fate", "delta")}
    steps = [step.to_json() for step in steps_of(entry, store)]
    return {**facts, "seat": entry.seat, "time": entry.time, "steps": steps}
