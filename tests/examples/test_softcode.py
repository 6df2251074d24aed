"""The hostile pack: what the interpreter does on it, and which claim objects to which fault."""

import pytest
from physics_examples.softcode.story import FAULTS
from staged import Example, told, values
from verifier import Verifier

pytestmark = pytest.mark.slow

STEP, ALLOC = "STEP_BUDGET_EXCEEDED", "ALLOC_BUDGET_EXCEEDED"


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    """Return the interpreter example, clicked on the pack of hostile scripts."""
    example = Example.copy_example("softcode", tmp_path_factory.mktemp("softcode"))
    example.mint(example.root / "setups/hostile.yaml", world="room.Room")
    assert example.click().sha
    return example


@pytest.fixture(scope="module")
def played(room):
    """Return each scenario's events, by its class and name."""
    return {(setup["class"], setup["name"]): events for setup, events in room.traces()}


def test_the_pack_has_its_size(played):
    assert len(played) >= 21
    assert len({kind for kind, _ in played}) == 8


@pytest.mark.parametrize(
    ("kind", "name", "refusal"),
    [
        ("fuel", "work at the limit", None),
        ("fuel", "work one unit past it", STEP),
        ("allocation", "an account spent to the last", None),
        ("allocation", "one character past it", ALLOC),
        ("allocation", "a 16 MB repeat", ALLOC),
        ("recursion", "mutual", "DEPTH_EXCEEDED"),
        ("recursion", "through other functions, with the depth set sky-high", "DEPTH_EXCEEDED"),
        ("nesting", "600 calls", "NESTING_TOO_DEEP"),
        ("nesting", "the most calls allowed", None),
        ("wildcard", "many stars, which it cannot afford", STEP),
        ("wildcard", "many stars, which it can", None),
        ("syntax", "never closed", "SYNTAX_ERROR"),
        ("queue", "a flood of entries", "QUEUE_FULL"),
    ],
)
def test_an_attack_meets_the_limit_that_it_is_named_for(played, kind, name, refusal):
    assert [end.get("refusal") for end in values(played[kind, name], "end")] == [refusal]


def test_a_worm_gets_its_quota_and_a_failed_run_leaves_nothing(played):
    assert len(values(played["queue", "an entry that replicates"], "begin")) == 3 * 5
    assert len(values(played["queue", "a failed run enqueues nothing"], "begin")) == 1
    assert len(values(played["queue", "each entry has new budgets"], "effect")) == 3


def test_the_victim_finishes_between_two_bombs(played):
    events = played["fairness", "a step bomb beside a one-line victim"]
    assert [run["owner"] for run in values(events, "begin")] == ["bomber", "victim", "bomber"]
    assert [end.get("refusal") for end in values(events, "end")] == [STEP, None, STEP]


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
def test_a_fault_of_the_story_contradicts_its_own_claim_alone(room, fault):
    assert room.objectors(fault.path, fault.old, fault.new) == {fault.claim}


@pytest.mark.parametrize(
    ("claim", "file", "old", "new"),
    [
        ("allocation-is-exact", "budget", "size > self.account", "size >= self.account"),
        ("depth-is-bounded", "parser", "MOST_NESTING = 40", "MOST_NESTING = 39"),
        ("refusals-are-typed", "__init__", "refused.code", '"no"'),
        ("means-what-it-says", "library", 'return "0" if', 'return "00" if'),
        (
            "queue-is-honest",
            "__init__",
            'outcome = {"refusal"',
            'entries += run.queued; outcome = {"refusal"',
        ),
        (
            "budgets",
            "library",
            "budget.allocate(len(text) *",
            "text * number(times); budget.allocate(len(text) *",
        ),
        ("completes", "library", "budget.allocate(digits + max(0, count - 1))", "1 / 0"),
    ],
)
def test_each_other_claim_can_fail(room, claim, file, old, new):
    assert claim in room.objectors(f"body/interpreter/{file}.py", old, new)


def test_a_hunt_finds_a_fault_that_the_pack_misses(room):
    path, old, new = "body/interpreter/library.py", "number(a) - number(b)", "number(a)"
    assert not room.objectors(path, old, new)
    faulty = room.workspace.log(kinds=["hatch"], limit=1)[0]["candidate"]
    hunted = room.workspace.hunt(faulty, strategies=["attacks.programs"], seed="1", dry_run=True)
    assert "means-what-it-says" in {delta.cites for delta in hunted.deltas}


@pytest.mark.long
def test_the_story_ends_with_a_hunt_that_finds_nothing(tmp_path):
    assert told("softcode", tmp_path)[-1]["command"].startswith("physics hunt")
    workspace = Example(tmp_path).workspace
    assert len(workspace.graveyard()) == len(FAULTS)
    assert Verifier(tmp_path).head == workspace.status().head
