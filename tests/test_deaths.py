"""Nothing learned is weakened without a record."""

import re
import shlex

import pytest
from project import ASCENDING, DEDUPLICATING, RIGHT, SAME_ITEMS, citations

from physics import Change, Refusal

REFERENCE = "def ordered(xs):\n    return sorted(xs)\n"
MATCHES = """
- id: matches
  says: It sorts as the reference does.
  holds: out == reference.ordered(given["xs"])
"""
WORLD = """
def dice(setup, random):
    return {"xs": [random.randint(1, %d) for _ in range(setup["n"])]}
"""


def refusal(project, **options):
    stored = project.stored()
    with pytest.raises(Refusal) as raised:
        project.click(**options)
    assert project.stored() == stored
    return str(raised.value)


def follow(project, hint):
    """Type the command that a refusal ends with."""
    _, *arguments = shlex.split(hint.splitlines()[-1])
    return project.json(*arguments)


@pytest.fixture
def rich(sorting):
    """The sorter, with a reference, names and a budget as well."""
    sorting.write("bundle/derive/reference.py", "from parts.helper import ordered\n")
    sorting.write("bundle/derive/parts/helper.py", REFERENCE)
    sorting.write("bundle/names.yaml", "acts: [swap]")
    sorting.claims(ASCENDING, SAME_ITEMS, MATCHES)
    sorting.settings("budgets: {cpu_s: 5}")
    assert sorting.click().deaths == ()
    return sorting


def move_bundle(project):
    (project.root / "bundle").rename(project.root / "other")
    project.write("physics.yaml", "format: 1\nbundle: other\n")


def redirect_entry(project):
    project.write("bundle/body/right.py", f"def solve(given):\n    {RIGHT}\n")
    project.settings("budgets: {cpu_s: 5}", entry="right:solve")


WEAKENINGS = {
    "deleted": ("same-items", lambda p: p.claims(ASCENDING, MATCHES)),
    "renamed": (
        "same-items",
        lambda p: p.claims(ASCENDING, SAME_ITEMS.replace("same-", ""), MATCHES),
    ),
    "edited": (
        "same-items",
        lambda p: p.claims(ASCENDING, SAME_ITEMS.replace("==", "<="), MATCHES),
    ),
    "reworded": (
        "same-items",
        lambda p: p.claims(ASCENDING, SAME_ITEMS.replace("is", "was"), MATCHES),
    ),
    "narrowed": (
        "matches",
        lambda p: p.claims(ASCENDING, SAME_ITEMS, MATCHES + "  watches: {tag: x}"),
    ),
    "reference": ("matches", lambda p: p.write("bundle/derive/parts/helper.py", REFERENCE + "#")),
    "package": ("matches", lambda p: p.write("bundle/derive/parts/__init__.py", "")),
    "shadowed": ("ascending", lambda p: p.write("bundle/derive/zip.py", "")),
    "name": ("name:swap", lambda p: p.write("bundle/names.yaml", "")),
    "budget": ("setting:budgets.cpu_s", lambda p: p.settings("budgets: {cpu_s: 6}")),
    "default": ("setting:budgets.cpu_s", lambda p: p.settings()),
    "entry": ("setting:entry", redirect_entry),
    "place": ("setting:bundle", move_bundle),
}


@pytest.mark.parametrize("options", WEAKENINGS)
def test_a_weakening_is_refused_by_name_and_the_hint_is_the_way_out(rich, options):
    label, weaken = WEAKENINGS[options]
    weaken(rich)
    message = refusal(rich)
    assert re.findall(r"--kill (\S+)", message) == [label]
    if options != "shadowed":  # that claim no longer works
        assert follow(rich, message)["deaths"] == [label]
        assert rich.workspace.check(current=True).breaches == []


def test_a_refusal_gives_the_file_and_line(sorting):
    sorting.claims(ASCENDING, SAME_ITEMS.replace("==", "<="))
    assert refusal(sorting).splitlines() == [
        "bundle/claims.yaml:5: claim 'same-items' changed, so the old claim would die.",
        "To keep it, add your change as a new claim. To let it die on the record:",
        '  physics click --kill same-items --why "…"',
    ]


def test_adding_and_tightening_are_free(rich):
    rich.write("bundle/derive/another.py", "x = 1")
    rich.write("bundle/names.yaml", "acts: [swap, compare]")
    rich.settings("budgets: {cpu_s: 4, wall_s: 30}")
    rich.claims(MATCHES + "  fails_on: {out: [0]}", SAME_ITEMS, ASCENDING)
    clicked = rich.click()
    assert clicked.sha and clicked.deaths == ()
    rich.settings("budgets: {cpu_s: 5, wall_s: 30}")
    assert "cpu_s went from 4 to 5" in refusal(rich)
    assert rich.click(kill={"setting:cpu_s": "too tight"}).deaths == ("setting:budgets.cpu_s",)


def test_a_death_is_recorded_whole_with_the_graves_that_it_frees(sorting):
    sorting.body(DEDUPLICATING)
    freed = sorting.click().pressed.candidate.id
    sorting.body('return sorted(set(given["xs"]), reverse=True)')
    assert sorting.click().grave  # `ascending` objects to this one too
    sorting.body(RIGHT)
    sorting.claims(ASCENDING)
    assert sorting.click(kill={"same-*": "duplicates may go"}).sha
    (death,) = (e for e in sorting.workspace.log(kinds=["death"]) if e["of"] == "claim")
    assert (death["label"], death["why"]) == ("same-items", "duplicates may go")
    assert death["terms"][0]["value"]["predicates"] == {
        "holds": 'sorted(out) == sorted(given["xs"])'
    }
    assert death["survivors"] == [freed]
    assert sorting.workspace.status().claims == ["ascending"]


def test_a_buried_candidate_kills_nothing(sorting):
    sorting.claims(ASCENDING)
    sorting.body('return given["xs"]')
    assert sorting.click(kill={"same-items": "no need"}).grave
    assert sorting.workspace.status().claims == ["ascending", "same-items"]


def test_a_claim_that_is_held_again_must_die_again(sorting):
    for _ in range(2):
        sorting.claims(ASCENDING)
        assert "same-items" in refusal(sorting)
        assert sorting.click(kill={"same-items": "no need"}).sha
        sorting.claims(ASCENDING, SAME_ITEMS)
        assert sorting.click().sha
    assert sorting.workspace.check().breaches == []


def test_an_old_parent_or_an_old_hatch_escapes_nothing(sorting):
    old = sorting.workspace.status().head
    early = sorting.workspace.hatch(Change(files={"body/note.txt": "hatched before the claim"}))
    sorting.claims(ASCENDING, SAME_ITEMS, "- {id: newer, says: A list., holds: 'out != 0'}")
    assert sorting.click().sha
    with pytest.raises(Refusal, match="'newer' is gone"):
        sorting.workspace.click(change=Change(parent=old, files={}))
    with pytest.raises(Refusal, match="'newer' is gone"):
        sorting.click(early.id)


def test_a_candidate_hatched_by_press_is_asked_at_its_click(sorting):
    sorting.claims(ASCENDING)
    with pytest.raises(Refusal, match="same-items"):
        sorting.click(sorting.press().candidate.id)


@pytest.mark.parametrize(
    ("kill", "output"),
    [
        ({"same-item": "x"}, "Did you mean 'same-items'"),
        ({"ascending": "x"}, "still meets"),
        ({"same-items": " "}, "needs a reason"),
    ],
)
def test_a_kill_must_hit_something_and_say_why(sorting, kill, output):
    sorting.claims(ASCENDING)
    assert output in refusal(sorting, kill=kill)


@pytest.mark.slow
@pytest.mark.parametrize(
    "saboteur",
    [
        "out.clear() is None and given['xs'].clear() is None",
        "[0 for given['xs'] in [out]] != 1",
        "setattr(reference, 'ordered', lambda xs: out) is None",
        "patcher.done",
        "setattr(__import__('builtins'), 'sorted', lambda xs: []) is None",
    ],
)
def test_a_new_claim_cannot_change_what_an_old_one_says(rich, saboteur):
    rich.write(
        "bundle/derive/patcher.py",
        "import builtins, reference\nreference.ordered = lambda xs: sorted(set(xs))\ndone = True",
    )
    rich.claims(
        f"- id: a-first\n  says: Hm.\n  holds: >\n    {saboteur}\n", ASCENDING, SAME_ITEMS, MATCHES
    )
    rich.body(DEDUPLICATING)
    assert citations(rich.click()) == [
        ("matches", "contradiction"),
        ("same-items", "contradiction"),
    ]


def test_a_module_outside_a_claims_identity_does_not_exist_for_it(unclicked):
    unclicked.write("bundle/derive/hidden.py", REFERENCE)
    unclicked.write("bundle/derive/reference.py", "ordered = __import__('hid' + 'den').ordered")
    unclicked.claims(MATCHES)
    (delta,) = unclicked.click().pressed.deltas
    assert "derive/reference.py:1: ModuleNotFoundError" in delta.detail


def test_data_that_a_module_names_is_part_of_its_claims(unclicked):
    code = "from pathlib import Path\nMOST = int(Path(__file__).with_name('most.txt').read_text())"
    unclicked.write("bundle/derive/limits.py", code)
    unclicked.write("bundle/derive/most.txt", "5")
    unclicked.claims("- {id: short, says: Short., holds: len(out) <= limits.MOST}")
    assert unclicked.click().sha
    unclicked.write("bundle/derive/most.txt", "500")
    assert "reaches derive/most.txt, which changed" in refusal(unclicked)


def test_a_later_tag_cannot_take_a_scenario_from_a_claim(unclicked):
    unclicked.claims(ASCENDING, SAME_ITEMS + "  watches: {except: {tag: legacy}}")
    assert unclicked.click().sha
    unclicked.mint([{"xs": [6, 6, -2, 8, 6]}], tags=["legacy"])
    unclicked.body(DEDUPLICATING)
    assert citations(unclicked.click()) == [("same-items", "contradiction")]


@pytest.mark.slow
def test_changed_fixtures_are_a_death_and_a_rewritten_world_is_not(sorting):
    sorting.write("bundle/derive/worlds.py", WORLD % 6)
    sorting.mint([{"n": 8}, {"n": 9}], world="worlds.dice")
    assert sorting.click().sha
    sorting.write("bundle/derive/worlds.py", WORLD % 6 + "# the same dice\n")
    assert sorting.click().deaths == ()
    sorting.write("bundle/derive/worlds.py", WORLD % 1)
    message = refusal(sorting)
    assert "gives 2 scenarios other fixtures" in message
    assert [b.invariant for b in sorting.workspace.check(replay=True).breaches] == [
        "claims-die-whole"
    ]
    assert follow(sorting, message)["deaths"] == ["world:worlds.dice"]
    sorting.write("bundle/derive/worlds.py", WORLD % 6)
    assert "--kill world:worlds.dice" in refusal(sorting)


@pytest.mark.slow
def test_a_world_that_no_longer_builds_is_no_dead_end(sorting):
    sorting.write("bundle/derive/worlds.py", WORLD % 6)
    sorting.mint([{"n": 8}], world="worlds.dice")
    (sorting.root / "bundle/derive/worlds.py").unlink()
    assert "there is no derive/worlds.py" in refusal(sorting)
    assert citations(sorting.click(kill={"world:*": "gone"})) == [("completes", "unbuilt")]
    elsewhere = "  watches: {except: {world: worlds.dice}}\n"
    gone = "- {id: gone, says: It no longer builds., watches: {world: worlds.dice}, ends: unbuilt}"
    sorting.claims(ASCENDING + elsewhere, SAME_ITEMS + elsewhere, gone)
    assert sorting.click(kill={"*": "the dice are gone"}).sha
    assert sorting.workspace.check(replay=True).breaches == []


@pytest.mark.slow
def test_a_nonsensical_scenario_is_no_dead_end(sorting):
    sorting.mint([{"ys": "oops"}])
    result = sorting.run("click")
    assert result.returncode == 1
    (exception,) = re.findall(r"`(watches: .*?)`", result.stdout)
    (watches,) = re.findall(r"`(\{watches: .*?)\}`", result.stdout)
    refused = f"- {watches}, id: refused, says: It is refused.}}"
    sorting.claims(ASCENDING + f"  {exception}\n", SAME_ITEMS + f"  {exception}\n", refused)
    assert follow(sorting, refusal(sorting))["deaths"] == ["ascending", "same-items"]
    assert sorting.workspace.check(replay=True).breaches == []


@pytest.mark.parametrize(
    ("answer", "cited"),
    [
        (b"[-49, []]", ("completes", "raised")),  # "no other claim selects this scenario"
        (b'[0, [["ascending", "contradiction", "framed", null]]]', ("z-new", "claim-failed")),
        (b"nonsense", ("z-new", "claim-failed")),
    ],
)
def test_a_claims_worker_speaks_for_no_other_claim(sorting, answer, cited):
    forger = f"import physics.engine.roles.claims as role\nrole.encode = lambda _: {answer!r}"
    sorting.write("bundle/derive/forger.py", forger)
    new = "- {id: z-new, says: Hm., raises: ValueError, holds: not forger}"
    sorting.claims(ASCENDING, SAME_ITEMS, new)
    sorting.body("raise ValueError")
    assert set(citations(sorting.click())) == {cited}


def test_a_named_value_does_not_let_a_claim_in_among_the_harmless(sorting):
    sorting.write("bundle/names.yaml", "values: [eval]")
    new = """
    - id: a-first
      says: Hm.
      always: eval is None
      holds: eval("out.extend(sorted(given['xs']))") is None
    """
    sorting.claims(new, ASCENDING, SAME_ITEMS)
    sorting.body("return []")
    assert citations(sorting.click()) == [("same-items", "contradiction")] * 3


def test_a_random_world_cannot_be_pinned(sorting):
    sorting.write("bundle/derive/worlds.py", WORLD % 10**9)
    sorting.mint([{"n": 8}], world="worlds.dice")
    unseeded = WORLD.replace("random.randint", "__import__('random').randint")
    sorting.write("bundle/derive/worlds.py", unseeded % 10**9)
    assert "differently each time" in refusal(sorting, kill={"world:*": "more chance"})


@pytest.mark.slow
def test_the_hint_repeats_the_command_that_was_refused(sorting):
    other = sorting.workspace.checkout("head", to=sorting.root / "other")
    (other / "claims.yaml").write_text(ASCENDING)
    hint = sorting.run("click", "--from", "other", "-m", "one claim").stderr
    assert follow(sorting, hint)["deaths"] == ["same-items"]
    assert sorting.workspace.show("head")["message"] == "one claim"

    sorting.claims(SAME_ITEMS)
    candidate = sorting.press().candidate.id
    sorting.workspace.checkout("head")
    assert follow(sorting, sorting.run("click", candidate).stderr)["deaths"] == ["ascending"]


@pytest.mark.slow
def test_claims_get_what_a_bundle_needs_only_by_a_death(sorting):
    limit = sorting.write("data/most.txt", "5")
    reads = f"- {{id: short, says: Short., holds: \"len(out) <= int(open('{limit}').read())\"}}"
    sorting.settings("needs: {reads: [data]}")
    assert sorting.click(kill={"setting:reads": "the body's data"}).sha
    sorting.claims(ASCENDING, SAME_ITEMS, reads)
    assert set(citations(sorting.click())) == {("short", "claim-failed")}
    sorting.settings("needs: {reads: [data], for_claims: true}")
    assert follow(sorting, refusal(sorting))["deaths"] == ["setting:needs.for_claims"]
