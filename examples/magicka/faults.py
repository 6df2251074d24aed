"""Named faults: the demo's two, and the negative control of each gate."""

from dataclasses import dataclass
from pathlib import Path

from .bodies import ENGINES, Body, Edit, plain
from .profiles import Setup, shard


@dataclass(frozen=True)
class Fault:
    """A one-line change to the plain engine, and the gate that buries it."""

    gate: str
    says: str
    edit: Edit

    def body(self) -> Body:
        """Return the plain engine with this fault."""
        return self.edit.applied_to(plain())


FAULTS = {
    "dropped-causal-edge": Fault(
        "runtime-equivalence",
        "The third lane that an event reads is never recorded as a cause.",
        Edit(
            "[self.writers[lane] for lane in reads]", "[self.writers[n] for n in reads[:2]] + [0]"
        ),
    ),
    "zero-never-written": Fault(
        "runtime-equivalence",
        "A value of 0 is written as 1, which one event in 65,536 shows.",
        Edit("surge & 0xFFFF", "surge & 0xFFFF or 1"),
    ),
    "decorative-domain": Fault(
        "domain-participation",
        "Nothing ever reads domain 7.",
        Edit("[anchor, *others]", "[lane % 42 for lane in (anchor, *others)]"),
    ),
    "no-scheduled-effects": Fault(
        "causal-depth",
        "No rune schedules an effect.",
        Edit("opcode >= 5", "False"),
    ),
    "hidden-lanes-ignored": Fault(
        "perturbation-response",
        "Hidden lanes start at 0, whatever the world holds.",
        Edit("list(state.lanes)", "[v * (n % PLACES < 4) for n, v in enumerate(state.lanes)]"),
    ),
    "salt-ignored": Fault(
        "executor-divergence",
        "The salt is left out of a rune's key.",
        Edit("salt ^ (64 * position + rune)", "64 * position + rune"),
    ),
}

# About one execution in 600 shows `zero-never-written`, and the tiny profile holds none. This shard
# was chosen for having one among its first executions, so that the plain engine finds it quickly.
FRESH_SEED = 4_000_004
FRESH_RANGES, FRESH_RANGE_SIZE = 5, 8


def fresh_setups() -> list[Setup]:
    """Return small ranges that no profile holds. One of them shows `zero-never-written`."""
    starts = range(0, FRESH_RANGES * FRESH_RANGE_SIZE, FRESH_RANGE_SIZE)
    return [shard(FRESH_SEED, start, FRESH_RANGE_SIZE, sample=FRESH_RANGE_SIZE) for start in starts]


def universe(law: str) -> Body:
    """Return a body that runs the usual cases in a fake universe.

    `law` is the name of an attack, for the universe that it explains; `rank-one`; or `lawless`.
    """
    call = f"fake_record({law!r}, case.state.lanes, case.program, case.executor)"
    body = Edit("make_record(seed, case)", call, "engine/shards.py").applied_to(plain())
    imports = "from .rules import HORIZON, execute\n"
    body["engine/shards.py"] = body["engine/shards.py"].replace(
        imports, imports + "from .universes import fake_record\n"
    )
    return body | {"engine/universes.py": (ENGINES / "universes.py").read_text("utf-8")}


def corrupt_corpus(bundle: Path, case: int) -> None:
    """Flip one bit of one case's expectation, in a copy of the bundle."""
    corpus = bundle / "derive" / "replay_corpus.bin"
    content = bytearray(corpus.read_bytes())
    content[8 * case] ^= 1
    corpus.write_bytes(content)
