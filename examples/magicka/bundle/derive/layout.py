"""The sizes and field positions that the semantics fix."""

DOMAINS = 8
PLACES = 6
OBSERVED_PLACES = 4
LANES = DOMAINS * PLACES
HORIZON = 3

SHARD_WORLDS = 2_000
SHARD_PROGRAMS = 10_000
EXECUTORS = 4
SHARD_EXECUTIONS = SHARD_PROGRAMS * EXECUTORS
MOST_BRANCHES = 16

VARIANTS = (
    "base",
    "observed-lane",
    "hidden-lane",
    "coupling",
    "domain-swap",
    "effect-payload",
    "effect-delay",
    "rune-change",
    "rune-drop",
    "rune-order",
    "executor",
)

# The fields of an event.
EVENT_FIELDS = 11
TURN, WRITE, VALUE, FLOW, SCHEDULER = 0, 4, 5, 9, 10
READS, CAUSES = slice(1, 4), slice(6, 9)

# The fields of an effect.
DELAY, ANCHOR, TARGET, PAYLOAD = range(4)
