"""What claims can say, what they watch, and what their deltas show."""

import pytest
from project import ASCENDING, RIGHT, SAME_ITEMS, citations

from physics import Refusal, Setups
from physics.core.bundle import Claim
from physics.core.claims.explain import Explainer
from physics.core.claims.expressions import is_harmless
from physics.core.claims.measures import Measure
from physics.core.trace import Event, Trace

UNWATCHED = [("coverage", "unwatched")] * 4


def claim(statement, name="it"):
    return f"- id: {name}\n  says: Something.\n  {statement}\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    "statement",
    [
        "holds: True",
        "holds: out == out",
        "holds: len(out) >= 0",  # on a mangled trace it raises, which does not count
        "holds: isinstance(given['xs'], list)",
        "always: event.value != 3",
        "holds: out != 'just this'",
    ],
)
def test_a_claim_that_cannot_be_seen_to_fail_watches_nothing(unclicked, statement):
    unclicked.claims(claim(statement))
    assert citations(unclicked.click()) == UNWATCHED


def test_with_no_claims_nothing_is_watched(unclicked):
    unclicked.claims()
    assert citations(unclicked.click()) == UNWATCHED


def test_declared_deaths_do_not_excuse_a_toothless_claim(sorting):
    sorting.claims(claim("holds: True"))
    assert citations(sorting.click(kill={"*": "simpler"})) == UNWATCHED


def test_an_example_shows_that_a_claim_can_fail_only_if_it_fails_on_it(unclicked):
    unclicked.claims(claim("holds: out != 'just this'\n  fails_on: {out: another}"))
    assert citations(unclicked.click()) == UNWATCHED
    unclicked.claims(claim("holds: out != 'just this'\n  fails_on: {out: just this}"))
    assert unclicked.click().sha


def test_a_real_red_trace_shows_that_a_claim_can_fail_in_a_replay_too(unclicked):
    unclicked.claims(claim("holds: out != 'just this'"))
    unclicked.body("return 'just this'")
    assert unclicked.click().grave
    unclicked.body(RIGHT)
    assert unclicked.click().sha
    assert unclicked.workspace.check(replay=True).breaches == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("watches", "selected"),
    [
        ("{tag: large}", 1),
        ("{tag: [large, small]}", 2),
        ("{class: founding}", 6),
        ("{world: worlds.none}", 0),
        ("{except: {tag: large}}", 5),
        ("{when: \"len(setup['xs']) > 1\"}", 3),
        ("{tag: small, when: \"len(setup['xs']) > 1\"}", 0),
        ("{except: {tag: [large, small], when: \"len(setup['xs']) > 1\"}}", 5),
    ],
)
def test_watches_selects(unclicked, watches, selected):
    unclicked.mint([{"xs": [100, 200]}], tags=["large"])
    unclicked.mint([{"xs": [0]}], tags=["small"])
    unclicked.claims(claim(f"watches: {watches}\n  holds: False"))
    found = citations(unclicked.press())
    assert found.count(("it", "contradiction")) == selected
    assert found.count(("coverage", "unwatched")) == 6 - selected


def test_a_claim_that_selects_nothing_is_pointed_out(sorting):
    sorting.claims(ASCENDING, SAME_ITEMS, claim("watches: {tag: lrage}\n  holds: out", "typo"))
    assert "1 claim selected no scenario: typo." in sorting.click().pressed.notes


@pytest.mark.slow
@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("holds: out[0] < 10", "raised IndexError"),
        ("holds: __import__('sys').exit(0)", "raised SystemExit"),
        ("holds: __import__('os')._exit(0)", "exited with status 0"),
        ("holds: True\n  watches: {when: \"setup['nope']\"}", "`when` raised KeyError"),
        ('holds: out == expected\n  expects: "{1}"', "holds a value of type set"),
        ("holds: sum(range(10**12))", "overran derive_s"),
    ],
)
def test_a_claim_that_fails_to_run_is_a_delta(unclicked, statement, message):
    unclicked.settings("budgets: {derive_s: 0.5}" if "overran" in message else "")
    unclicked.claims(ASCENDING, claim(statement))
    deltas = unclicked.click().pressed.deltas
    assert {(delta.cites, delta.cls) for delta in deltas} == {("it", "claim-failed")}
    assert message in deltas[0].detail


def test_completes_is_silent_only_if_every_watcher_expects_the_ending(unclicked):
    unclicked.mint([{"xs": None}], tags=["bad"])
    raises = claim("watches: {tag: bad}\n  raises: TypeError")
    unclicked.claims(ASCENDING, raises)
    assert citations(unclicked.press()) == [("completes", "raised")]
    unclicked.claims(ASCENDING + "  watches: {except: {tag: bad}}", raises)
    assert unclicked.click().sha
    for body in (
        'return sorted(given["xs"] or [])',
        'return sorted(given["xs"] if given["xs"] is not None else given[0])',
    ):
        unclicked.body(body)
        assert citations(unclicked.press()) == [("it", "contradiction")]


def test_a_hidden_key_reaches_claims_and_not_the_body(unclicked):
    unclicked.claims(claim("holds: out == ['xs'] and setup.get('label', 1) == 1"))
    unclicked.body("return list(given)")
    unclicked.mint([{"xs": [], "label": 1}], hide=["label"])
    assert unclicked.click().sha
    with pytest.raises(Refusal, match="Did you mean 'label'"):
        unclicked.mint([{"xs": [], "label": 1}], hide=["lable"])


@pytest.mark.slow
def test_a_world_is_seeded_by_its_setup_alone(sorting, unclicked):
    code = "def dice(setup, random):\n    return {'xs': [random.random() for _ in range(3)]}"
    outs = []
    for project, setups in ((sorting, [{"n": 1}, {"n": 2}]), (unclicked, [{"n": 2}])):
        project.write("bundle/derive/worlds.py", code)
        minted = project.mint(setups, world="worlds.dice").minted
        sha = project.click().sha
        outs += [project.workspace.show(sha, scenario=key)["out"] for key in minted]
    assert outs[0] != outs[1] == outs[2]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("return {'xs': [1 / setup['n']]}", r"does not build \{'n': 0\}: derive/worlds.py:2: Zero"),
        ("return {'xs': [__import__('random').random()]}", "differently each time"),
        ("return {'xs': {1}}", "of type set"),
    ],
)
def test_mint_builds_the_world_first_and_a_bad_one_mints_nothing(sorting, line, message):
    sorting.write("bundle/derive/worlds.py", f"def make(setup, random):\n    {line}")
    stored = sorting.stored()
    with pytest.raises(Refusal, match=message):
        sorting.mint([{"n": 1}, {"n": 0}], world="worlds.make")
    assert sorting.stored() == stored


def test_a_fault_that_heals_is_still_a_delta(unclicked):
    unclicked.write("bundle/names.yaml", "values: [level]")
    unclicked.claims(claim("always: level >= 0"))
    emit = "from physics import emit"
    unclicked.body("for n in (1, 0, 2): emit.value('level', n)", before=emit)
    assert unclicked.click().sha
    unclicked.body("for n in (1, -1, 2): emit.value('level', n)", before=emit)
    assert unclicked.press().deltas[0].detail.splitlines() == [
        "always level >= 0",
        "  left   -1",
        "  right  0",
        "    event 0: value level 1",
        "  > event 1: value level -1",
        "    event 2: value level 2",
    ]
    assert unclicked.press().deltas[0].to_json()["event"] == 1


@pytest.mark.parametrize(
    ("predicates", "events", "holds"),
    [
        ({"never": "event.name == 'b'"}, "aa", True),
        ({"never": "event.name == 'b'"}, "aba", False),
        ({"eventually": "event['name'] == 'b'"}, "aba", True),
        ({"eventually": "event.name == 'b'"}, "", False),
        ({"after": "event.name == 'a'", "then": "event.name == 'b'"}, "baacb", True),
        ({"after": "event.name == 'a'", "then": "event.name == 'b'"}, "aba", False),
        ({"after": "event.name < 'a'", "then": "event.name == trigger.name.lower()"}, "ABba", True),
        ({"after": "event.name < 'a'", "then": "event.name == trigger.name.lower()"}, "ABb", False),
    ],
)
def test_temporal_forms(predicates, events, holds):
    trace = Trace(tuple(Event("act", name) for name in events))
    objection = Measure(Claim("it", "It.", predicates)).objection(trace, {}, {}, None)
    assert (objection is None) == holds
    assert holds or objection.explain().startswith(next(iter(predicates)))


def test_outcomes_not_errors(sorting):
    sorting.body(f"emit.act('swap', at=1)\n{RIGHT}", before="from physics import emit")
    assert citations(sorting.click()) == [("", "uncitable")] * 4
    sorting.write("bundle/names.yaml", "acts: [swap]\nintents: {sort: {examples: [Sort these]}}")
    assert sorting.click().sha
    assert [each.name for each in sorting.workspace.land("sort  these!").landed] == ["sort"]
    for _ in range(2):
        assert sorting.workspace.land("shuffle these").landed == ()
    assert [
        (item["kind"], item["text"], item["count"]) for item in sorting.workspace.residue()
    ] == [
        ("unlanded", "shuffle these", 2),
        ("uncitable", "not in names.yaml: act 'swap'", 1),
    ]
    assert sorting.workspace.check().breaches == []


def test_a_blob_is_stored_beside_its_trace(sorting):
    sorting.write("bundle/names.yaml", "values: [frame]")
    sorting.body(
        f"emit.value('frame', blob=b'PNG' * 9)\n{RIGHT}", before="from physics import emit"
    )
    scenario = sorting.mint([{"xs": [0]}]).minted[0]
    (event,) = sorting.workspace.show(sorting.click().sha, scenario=scenario)["events"]
    assert sorting.workspace.show(event["blob"])["text"] == "PNG" * 9
    assert sorting.workspace.check().leftovers == []


def test_an_ad_hoc_press_has_the_tags_that_it_was_given(unclicked):
    unclicked.claims(claim("watches: {tag: large}\n  holds: False"))
    for tags, cites in (([], "coverage"), (["large"], "it"), ([], "coverage")):
        (pressed,) = unclicked.workspace.press(setups=Setups([{"xs": [1]}], tags=tags))
        assert [delta.cites for delta in pressed.deltas] == [cites]


@pytest.mark.parametrize(
    ("source", "out", "lines"),
    [
        ("out == {'a': [1, 2]}", {"a": [1]}, ["first difference at ['a'][1]"]),
        ("out == 'x' * 99 + 'a'", "x" * 99 + "b", ["left  [99:]  'b'", "right [99:]  'a'"]),
        ("out and len(out) > 2", [1], ["fails at len(out) > 2", "left   1"]),
        ("0 < len(out) < 2", [1, 2], ["len(out) = 2"]),
        ("all(a <= b for a, b in zip(out, out[1:]))", [1, 3, 2], ["fails for a = 3, b = 2"]),
        ("all(x % 2 == 0 for x in out)", [2, 5], ["fails for x = 5", "left   1"]),
        ("(n := len(out)) and n > 5", [1], ["out = [1]"]),
        ("out.isdigit()", "12a", ["out = '12a'"]),
    ],
)
def test_a_detail_shows_what_was_compared(source, out, lines):
    detail = Explainer(source, {}).explain({"out": out})
    assert all(line in detail for line in lines), detail


def test_a_detail_is_short_however_large_the_values():
    detail = Explainer("out == []", {}).explain({"out": [["x" * 10**5] * 100] * 100})
    assert len(detail) < 1000


@pytest.mark.parametrize(
    ("source", "harmless"),
    [
        ("sorted(out) == [x for x in given.get('xs')]", True),
        ("out.sort()", False),
        ("[0 for out[0] in [1]]", False),
        ("getattr(out, 'sort')()", False),
        ("(x for x in out).gi_frame", False),
        ("re.compile('x')", False),
    ],
)
def test_only_claims_that_can_only_read_share_a_process(source, harmless):
    assert is_harmless(Claim("it", "It.", {"holds": source})) == harmless


@pytest.mark.parametrize(
    "statement",
    ["holds: out == out\n  fails_on: {out: .nan}", "holds: bool(setup)\n  fails_on: {setup: {}}"],
)
def test_an_example_proves_nothing_of_a_claim_that_ignores_the_trace(unclicked, statement):
    unclicked.claims(claim(statement))
    assert citations(unclicked.click()) == UNWATCHED


@pytest.mark.parametrize("slip", ["(a > 99 for a in out)", "(len(out) > 99, 'too short')", "1, 2"])
def test_an_expression_that_is_always_true_is_refused(unclicked, slip):
    unclicked.claims(ASCENDING, claim(f"holds: {slip}"))
    with pytest.raises(Refusal, match=r"claims\.yaml:7: `holds` is a tuple, generator"):
        unclicked.click()


@pytest.mark.parametrize("slip", ["out.sort", "map(bool, out)"])
def test_a_result_that_is_always_true_is_a_delta(unclicked, slip):
    unclicked.claims(ASCENDING, claim(f"holds: {slip}"))
    assert "which is always true" in unclicked.press().deltas[0].detail


@pytest.mark.parametrize("statement", ["raises: ValueError", "ends: unbuilt"])
def test_a_body_cannot_plead_that_its_world_failed(unclicked, statement):
    unclicked.claims(claim(statement))
    forger = """
        from physics.core.trace import Ending, Trace
        unbuilt = Trace(ending=Ending("unbuilt")).encode()
        Trace.encode = lambda trace: unbuilt
    """
    unclicked.body(RIGHT, before=forger)
    assert set(citations(unclicked.click())) == {("completes", "garbled")}


def test_a_claim_that_expects_an_exception_is_not_met_by_an_unbuilt_world(unclicked):
    unclicked.write("bundle/derive/worlds.py", "def empty(setup, random): return {}")
    unclicked.mint([{"n": 1}], world="worlds.empty")
    only = "watches: {world: worlds.empty}\n  raises: KeyError"
    unclicked.claims(ASCENDING + "  watches: {except: {world: worlds.empty}}", claim(only))
    assert unclicked.click().sha
    (unclicked.root / "bundle/derive/worlds.py").unlink()
    assert citations(unclicked.click(kill={"world:*": "gone"})) == [("it", "contradiction")]
