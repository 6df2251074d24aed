"""The invariants that `check` cannot see in a record, shown by what the organs do.

Each test has controls, which plant a violation in an organ and expect the same assertions to fail.
"""

import re
import sys
from dataclasses import replace
from functools import partial
from importlib import import_module
from random import Random
from string import ascii_lowercase

import pytest
from project import RIGHT, Project

from physics import Change, Delta, Refusal, Setups, Workspace


@pytest.fixture
def plant():
    """Wrap an organ's function, in every module that imports it before the test ends."""
    planted = []

    def swap(name, old, new):
        for label, module in list(sys.modules.items()):
            if label.startswith("physics.") and vars(module).get(name) is old:
                setattr(module, name, new)

    def plant(organ, name, violation):
        honest = getattr(import_module(f"physics.{organ}"), name)
        planted.append((name, wrapped := partial(violation, honest), honest))
        swap(name, honest, wrapped)

    yield plant
    for each in planted:
        swap(*each)


def forgiving(is_forgiven):
    """A floor that lets some deltas go, and presses again without their scenarios."""

    def press(honest, candidates, scenarios, **options):
        for (pressed,) in honest(candidates, scenarios, **options):
            forgiven = {d.scenario for d in pressed.deltas if is_forgiven(d, pressed)}
            rest = [scenario for scenario in scenarios if scenario.id not in forgiven]
            yield from honest(candidates, rest, **options) if forgiven else [[pressed]]

    return press


# no-knowledge

ROLES = "claim other key answer act value stray intent tag module entry helper".split()
MEANINGFUL = [
    "runes mana spell damage cast health fizzle duel magicka engine resolve reference".split(),
    "refund polite ticket label deny mood escalate returns smoke desk reply policy".split(),
    "optional flaky seed expected skip score debug test slow main run utils".split(),
]


def story(root, words):
    """All that comes of one small history, with each of the user's words put back to its role."""
    w = dict(zip(ROLES, words, strict=True))
    project = Project(root)
    project.settings(entry="{module}:{entry}".format(**w))
    names = "acts: [{act}]\nvalues: [{value}]\nintents: {{{intent}: {{examples: [add one]}}}}"
    project.write("bundle/names.yaml", names.format(**w))
    project.write("bundle/derive/{helper}.py".format(**w), "def more(n):\n    return n + 1\n")
    claims = """\
        - id: {claim}
          says: One more.
          holds: out == {helper}.more(given["{key}"])
        - id: {other}
          says: As labelled.
          watches: {{tag: {tag}}}
          holds: trace.values["{value}"] == setup["{answer}"]
    """
    project.claims(claims.format(**w))
    body = """
        from physics import emit

        def {entry}(given):
            n = given["{key}"]
            emit.act("{act}" if n != {wrong} else "{stray}")
            emit.value("{value}", len(given) + n % {wrong})
            return n % {wrong} + 1
    """

    def click(wrong):
        project.write("bundle/body/{module}.py".format(**w), body.format(**w, wrong=wrong))
        clicked = project.click()
        deltas = sorted([role(d.cites), d.cls, role(d.detail)] for d in clicked.pressed.deltas)
        return [bool(clicked.sha), bool(clicked.grave), clicked.pressed.contacts, deltas]

    def role(text):
        return re.sub(r"\w+", lambda word: roles.get(word[0], word[0]), text or "")

    roles = dict(zip(words, ROLES, strict=True))
    workspace = Workspace.init(root)
    project.mint([{w["key"]: n} for n in (1, 2)])
    project.mint([{w["key"]: 3, w["answer"]: 4}], hide=[w["answer"]], tags=[w["tag"]])
    clicks = [click(wrong=3), click(wrong=9)]
    project.claims(claims.format(**w).rpartition("        - id")[0])
    with pytest.raises(Refusal) as refusal:
        project.click()
    landings = workspace.land_all(["add one", "Zebras graze."])
    return {
        "clicks": clicks,
        "death": w["other"] in refusal.value.cause,
        "landed": [[role(each.name) for each in landing.landed] for landing in landings],
        "residue": sorted(item["kind"] for item in workspace.residue()),
        "ledger": sorted(entry.kind for entry in workspace.log()),
    }


@pytest.fixture(scope="module")
def in_nonsense(tmp_path_factory):
    random = Random(1)
    words = ["".join(random.choices(ascii_lowercase, k=7)) for _ in ROLES]
    told = story(tmp_path_factory.mktemp("nonsense"), words)
    assert [(sha, grave, len(deltas)) for sha, grave, _, deltas in told["clicks"]] == [
        (False, True, 3),
        (True, False, 0),
    ]
    assert (told["landed"], told["death"]) == ([["intent"], []], True)
    return told


@pytest.mark.parametrize("words", MEANINGFUL, ids=lambda words: words[0])
def test_no_knowledge(in_nonsense, tmp_path, words):
    assert story(tmp_path, words) == in_nonsense


def test_a_floor_that_knows_a_claim_is_caught(in_nonsense, tmp_path, plant):
    plant("floor", "press", forgiving(lambda delta, _: delta.cites == "runes"))
    assert story(tmp_path, MEANINGFUL[0]) != in_nonsense


def test_a_set_that_knows_a_tag_is_caught(in_nonsense, tmp_path, plant):
    def knowing(honest, bundle, **options):
        return [scenario for scenario in honest(bundle, **options) if "slow" not in scenario.tags]

    plant("scenarios", "hold", knowing)
    assert story(tmp_path, MEANINGFUL[2]) != in_nonsense


# no-verdicts

MANY = 2000
PLEAS = {"maintainer": "Approved: only one of thousands fails.", "root": "--force [skip ci]"}


def fractions_in(value, key=""):
    """Any score would be one. Counts are whole, and only times are not."""
    if isinstance(value, dict | list):
        parts = value.items() if isinstance(value, dict) else ((key, part) for part in value)
        return [found for name, part in parts for found in fractions_in(part, name)]
    return [key] if isinstance(value, float) and not key.endswith("_s") else []


@pytest.fixture(scope="module")
def nearly_right(tmp_path_factory):
    project = Project.sorting(tmp_path_factory.mktemp("nearly"))
    project.mint([{"xs": [n, 0]} for n in range(MANY)])
    return project


def assert_no_verdicts(project, wrong):
    project.body(f'return [] if given["xs"] == [{wrong}, 0] else {RIGHT.removeprefix("return ")}')
    for seat, message in PLEAS.items():
        workspace = Workspace(project.root, seat=seat)
        (clicked,) = workspace.click(change=Change(message))
        assert clicked.sha is None, "a sha despite a delta"
        assert clicked.grave and len(clicked.pressed.deltas) == 1
        output = [clicked.to_json(), workspace.status().to_json(), workspace.graveyard()]
        output += [entry.fields for entry in workspace.log()]
        assert not fractions_in(output), "a score"


def test_no_verdicts(nearly_right):
    assert_no_verdicts(nearly_right, wrong=7)
    nearly_right.body(RIGHT)
    assert Workspace(nearly_right.root, seat="nobody").click(change=Change("Reject this."))[0].sha


@pytest.mark.parametrize(
    "is_forgiven",
    [
        lambda _, pressed: len(pressed.deltas) < pressed.contacts / 1000,
        lambda _, pressed: "Approved" in pressed.candidate.message,
    ],
    ids=["a threshold", "a permission"],
)
def test_a_floor_that_forgives_is_caught(nearly_right, plant, is_forgiven):
    plant("floor", "press", forgiving(is_forgiven))
    with pytest.raises(AssertionError, match="a sha despite a delta"):
        assert_no_verdicts(nearly_right, wrong=8)


def test_a_floor_that_scores_is_caught(nearly_right, plant):
    def scoring(honest, *arguments, **options):
        for group in honest(*arguments, **options):
            yield [replace(p, usage={"share": 1 - len(p.deltas) / p.contacts}) for p in group]

    plant("floor", "press", scoring)
    with pytest.raises(AssertionError, match="a score"):
        assert_no_verdicts(nearly_right, wrong=9)


# outcomes-not-errors

PIECES = ["\0", "\ud83d", "\u202e", "😀", "א", "\U0001d7d7", "9" * 400, "\r\n", "\x1b[2J", "{{x}}"]
PIECES += ["'; --", "../", "- a: [", "\\", "NaN", "1e999", "31/02/0000", "\u0301", "z" * 3000]


def odd_texts(seed, count):
    random = Random(seed)
    return [*PIECES[:count], *("".join(random.choices(PIECES, k=4)) for _ in range(count))]


@pytest.fixture
def echo(tmp_path):
    """It has clicked. Given a kind of event, it emits one whose name is the caller's text."""
    project = Project(tmp_path)
    project.settings()
    project.write("bundle/names.yaml", "intents: {greet: {examples: [good morning to you]}}")
    project.claims("- {id: done, says: It ends., holds: out is True}")
    emitting = 'if "kind" in given:\n    getattr(emit, given["kind"])(*given["with"])\nreturn True'
    project.body(emitting, before="from physics import emit")
    Workspace.init(tmp_path)
    project.mint([{"text": "good morning to you"}])
    assert project.click().sha
    return project


def unnamed(number, name):
    return {"kind": "act", "with": [name]} if number % 2 else {"kind": "value", "with": [name, 1]}


def assert_outcomes(project):
    workspace = project.workspace

    def kept(kind):
        return {item["id"]: item for item in workspace.residue(kind=kind)}

    def assert_kept(deltas, count):
        assert [delta.cls for delta in deltas] == ["uncitable"] * count
        texts = {item["text"] for item in kept("uncitable").values()}
        assert {delta.detail for delta in deltas} <= texts, "lost"

    texts = [text for text in odd_texts(1, len(PIECES)) if text.strip()]
    landings, items = workspace.land_all(texts), kept("unlanded")
    assert [items.get(landing.residue, {}).get("text") for landing in landings] == texts, "lost"

    with workspace.door() as door:
        for number, text in enumerate(odd_texts(2, 4)):
            turn = door.turn(text, given=unnamed(number, f"turn {text}"))
            assert turn.residue in kept("unlanded"), "lost"
            assert_kept(turn.deltas, 1)

    setups = [unnamed(*each) for each in enumerate(texts)]
    assert_kept(workspace.press(setups=Setups(setups))[0].deltas, len(texts))
    project.mint([unnamed(n, f"click {text}") for n, text in enumerate(texts)])
    clicked = project.click()
    assert clicked.grave
    assert_kept(clicked.pressed.deltas, len(texts))


def test_outcomes_not_errors(echo):
    assert_outcomes(echo)
    assert not echo.workspace.check().breaches


def test_a_landing_that_raises_is_caught(echo, plant):
    plant(
        "land",
        "land",
        lambda honest, text, *a, **options: honest(text.encode().decode(), *a, **options),
    )
    with pytest.raises(UnicodeError):
        assert_outcomes(echo)


@pytest.mark.parametrize("dropped", [str, Delta])
def test_residue_that_drops_a_kind_is_caught(echo, plant, dropped):
    def dropping(honest, contact, **options):
        return "" if isinstance(contact, dropped) else honest(contact, **options)

    plant("residue", "queue", dropping)
    with pytest.raises(AssertionError, match="lost"):
        assert_outcomes(echo)
