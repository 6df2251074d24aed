"""The three engines implement one page of semantics."""

import ast
import copy
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from magicka_engines import derive, engine
from physics_examples.magicka import bodies, profiles
from physics_examples.magicka.derived import DERIVE

BODIES = ("plain", "fast")


def lists_of(elements, size):
    """Return a strategy for lists of exactly this size."""
    return st.lists(elements, min_size=size, max_size=size)


values, words = st.integers(0, 0xFFFF), st.integers(0, 2**64 - 1)
effects = st.tuples(st.integers(1, 3), st.integers(0, 47), st.integers(0, 7), values).map(list)
states = st.fixed_dictionaries(
    {
        "lanes": lists_of(values, 48),
        "coupling": lists_of(lists_of(st.integers(1, 255), 8), 8),
        "queue": st.lists(effects, max_size=8),
    }
)
casts = st.fixed_dictionaries(
    {
        "state": states,
        "program": st.lists(st.integers(), max_size=30),
        "salt": words,
        "turns": st.integers(0, 5),
    }
)


def assert_engines_agree(setup):
    """Assert that both engines give the reference's output, and leave the setup unchanged."""
    expected, untouched = engine("reference")(setup), copy.deepcopy(setup)
    for name in BODIES:
        # Equal text means equal types too: json refuses NumPy's, and spells 1.0 and True apart.
        out = engine(name)(setup)
        assert json.dumps(out, sort_keys=True) == json.dumps(expected, sort_keys=True), name
        assert setup == untouched


def test_arithmetic_matches_published_vectors():
    arithmetic = derive.arithmetic
    splitmix = arithmetic.draw(arithmetic.words(0), np.arange(2)).view(np.uint64)
    assert splitmix.tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]
    foobar = arithmetic.fnv(arithmetic.words(byte) for byte in b"foobar")
    assert foobar.view(np.uint64).tolist() == [0x85944171F73967E8]


@pytest.mark.slow
@pytest.mark.parametrize(
    "setup",
    [
        profiles.shard(0, 0, 1),
        profiles.shard(2**64 - 1, 39_983, 17, sample=5),
        profiles.shard(2**63, 9_980, 37, sample=0),
        profiles.replay(1_995, 16),
        *profiles.casts(),
    ],
)
def test_engines_agree(setup):
    assert_engines_agree(setup)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(casts)
def test_engines_agree_on_any_cast(setup):
    assert_engines_agree(setup)


def test_engines_agree_where_diffusion_is_largest():
    state = {"lanes": [0xFFFF] * 48, "coupling": [[255] * 8] * 8, "queue": []}
    assert_engines_agree({"state": state, "program": [], "salt": 0, "turns": 2})


def test_fast_engine_agrees_across_the_references_batches():
    setup = profiles.shard(5, 1_234, derive.reference.BATCH_SIZE + 3)
    assert engine("fast")(setup) == engine("reference")(setup)


@pytest.mark.parametrize("name", BODIES)
def test_state_carries_from_turn_to_turn(name):
    solve, setup = engine(name), profiles.casts()[2] | {"turns": 3}
    step = solve(setup | {"turns": 0})
    writes = [event[4:6] for event in step["events"]]
    for _ in range(3):
        assert step["state"]["queue"]
        step = solve({"state": step["state"], "program": [], "salt": 0, "turns": 1})
        writes += [event[4:6] for event in step["events"]]
    at_once = solve(setup)
    assert step["state"] == at_once["state"]
    assert writes == [event[4:6] for event in at_once["events"]]


def with_state(**changes):
    """Return the setup of a valid cast, with some fields of its state replaced."""
    setup = profiles.casts()[0]
    return setup | {"state": setup["state"] | changes}


@pytest.mark.parametrize("name", BODIES)
@pytest.mark.parametrize(
    "setup",
    [
        profiles.shard(1, 0, 0),
        profiles.shard(1, -1, 2),
        profiles.shard(1, 39_999, 2),
        profiles.shard(1, 0, 1, sample=-1),
        profiles.shard(2**64, 0, 1),
        with_state() | {"turns": -1},
        with_state() | {"salt": -1},
        with_state(lanes=[0] * 47),
        with_state(lanes=[0x10000] * 48),
        with_state(coupling=[[1] * 8] * 7),
        with_state(coupling=[[0] * 8] * 8),
        with_state(queue=[[1, 48, 0, 0]]),
        with_state(queue=[[0, 0, 0, 0]]),
        with_state(queue=[[1, 0, 0, 0, 9]]),
    ],
)
def test_what_the_semantics_exclude_is_refused(name, setup):
    with pytest.raises(ValueError):
        engine(name)(setup)


def imported_by(sources):
    """Yield the top-level package of each absolute import in some source texts."""
    for node in (node for source in sources for node in ast.walk(ast.parse(source))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield node.module.partition(".")[0]


def test_engines_share_no_code():
    assert not set(imported_by(bodies.fast().values())) & set(vars(derive))
    assert not set(imported_by(bodies.plain().values())) & {*vars(derive), "numpy", "numba"}
    assert "engine" not in set(imported_by(bodies.read_body(DERIVE).values()))
