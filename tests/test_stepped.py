"""Stepped contacts: a world that answers back, on each carrier."""

import json

import pytest
from endpoint import Server, reply
from oven import FRAME, WORLD, Kitchen
from project import citations

from physics import Refusal, Setups

SHELL_CONTROLLER = r"""
    while read line; do
        heat=${line##*'"heat":'}; heat=${heat%%\}*}
        [ "$heat" -lt 50 ] && echo '{"act": "on"}' || echo '{"act": "off"}'
        echo '{"wait": true}'
    done
"""


@pytest.fixture
def kitchen(tmp_path):
    return Kitchen.open(tmp_path)


def traces(kitchen, clicked):
    assert clicked.sha, clicked.pressed.deltas
    scenarios = sorted(file.stem for file in (kitchen.root / "scenarios").rglob("*.yaml"))
    return [kitchen.workspace.show(clicked.sha, scenario=scenario) for scenario in scenarios]


def heats(shown):
    return [(event["at"], event["value"]) for event in shown["events"]]


def test_the_trace_is_the_worlds_account_in_its_own_time(kitchen):
    kitchen.controller(also="emit.value('heat', 50); emit.say('All is well.')")
    for shown in traces(kitchen, kitchen.click()):
        assert [at for at, _ in heats(shown)] == list(range(1, 9))
        assert heats(shown)[0][1] < 35 and shown["out"] == heats(shown)[-1][1]


def test_a_temporal_delta_shows_the_timeline_the_seed_and_the_trace(kitchen):
    kitchen.controller(slack=20)
    result = kitchen.run("click")
    delta = kitchen.press().deltas[0]
    assert result.returncode == 1 and delta.cites == "never-burns"
    assert f"> event {delta.event} at {delta.event + 1}: value heat" in delta.detail
    assert "  seed " in result.stdout and "trace: physics show " in result.stdout


@pytest.mark.slow
def test_a_program_and_a_model_play_the_same_world_alike(kitchen):
    by_python = list(map(heats, traces(kitchen, kitchen.click())))
    moved = {"setting:*": "Another carrier"}
    kitchen.write("bundle/body/control.sh", SHELL_CONTROLLER)
    kitchen.write("bundle/bundle.yaml", "carrier: process\nentry: sh control.sh")
    assert list(map(heats, traces(kitchen, kitchen.click(kill=moved)))) == by_python

    def thermostat(request):
        line = next(line for line in request.last.splitlines() if line.startswith("World: "))
        heat = json.loads(line.removeprefix("World: "))["heat"]
        return reply("on" if heat < 50 else "off", heat=None)

    with Server() as server:
        server.model = thermostat
        kitchen.write("bundle/body/prompt.md", "Keep the oven at its target.")
        model = f"model: {{url: '{server.url}', name: tiny}}"
        kitchen.write("bundle/bundle.yaml", f"carrier: slot-prompt\nentry: prompt.md\n{model}")
        assert list(map(heats, traces(kitchen, kitchen.click(kill=moved)))) == by_python
        assert max(len(request.messages) for request in server.requests) == 2 * 8


def test_a_setups_stimuli_follow_the_start_and_change_nothing_before_them(kitchen):
    kitchen.mint([{"target": 50, "seed": 1, "stimuli": [{"wait": 2}, {"wait": 1}]}], **FRAME)
    *short, long = sorted(map(heats, traces(kitchen, kitchen.click())), key=len)
    assert len(long) == 11 and long[:8] in short


@pytest.mark.slow
@pytest.mark.parametrize(("stimuli", "words"), [(["stir"], "MINUTES"), ("stir", "must be a list")])
def test_stimuli_that_the_world_does_not_admit_are_not_minted(kitchen, stimuli, words):
    with pytest.raises(Refusal, match=words):
        kitchen.mint([{"stimuli": stimuli}], **FRAME)


@pytest.mark.slow
def test_a_kinder_world_is_a_death_though_its_fixtures_are_the_same(kitchen):
    kitchen.click()
    kitchen.controller(slack=20)
    kitchen.write("bundle/derive/worlds.py", WORLD.replace('"heat", self.heat)', '"heat", 50)'))
    with pytest.raises(Refusal, match=r"worlds\.Oven"):
        kitchen.click()
    assert kitchen.click(kill={"world:worlds.Oven": "A steadier thermometer"}).sha


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "cls"),
    [("raise KeyError(7)", "raised"), ("os._exit(0)", "exited"), ("os.abort()", "crashed")],
)
def test_a_body_that_fails_on_the_way_leaves_the_events_so_far(kitchen, fault, cls):
    kitchen.controller(also=f"if heat > 34: {fault}")
    pressed = kitchen.press()
    assert citations(pressed) == [("completes", cls)] * 3
    assert len(kitchen.workspace.show(pressed.deltas[0].trace)["events"]) == 2


@pytest.mark.slow
def test_a_body_that_hangs_on_the_way_overruns(kitchen):
    kitchen.settings("budgets: {cpu_s: 0.3}")
    kitchen.controller(also="while heat > 34: pass")
    (pressed,) = kitchen.workspace.press(setups=Setups([{}], **FRAME))
    assert citations(pressed) == [("budgets", "overran")]


def test_a_body_that_has_returned_answers_with_nothing(kitchen):
    kitchen.body("yield")
    assert citations(kitchen.press()) == [("warms", "contradiction")] * 3


def test_a_plain_function_is_told_that_it_needs_a_yield(kitchen):
    kitchen.body("return 1")
    assert "`yield`" in kitchen.press().deltas[0].detail


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["1 / 0", "__import__('os').abort()"])
def test_a_world_that_fails_is_named_as_the_cause(kitchen, fault):
    kitchen.write("bundle/derive/worlds.py", WORLD.replace("return self.heat\n", f"{fault}\n"))
    assert citations(kitchen.press()) == [("completes", "world-failed")] * 3


def test_neither_side_can_read_the_other(kitchen):
    world, body = kitchen.root / "bundle/derive/worlds.py", kitchen.root / "bundle/body/sorter.py"
    kitchen.controller(also=f"open({str(world)!r})")
    assert "PermissionError" in kitchen.press().deltas[0].detail
    kitchen.controller()
    kitchen.write(world, WORLD.replace("return self.heat\n", f"open({str(body)!r})\n"))
    assert "PermissionError" in kitchen.press().deltas[0].detail


@pytest.mark.slow
def test_seeds_are_minted_and_pressed_from_the_command_line(kitchen):
    assert len(kitchen.json("mint", "--world", "worlds.Oven", "--seeds", "1:5")["minted"]) == 5
    fresh = kitchen.json("press", "--seeds", "101:110")
    assert (fresh["contacts"], fresh["delta_count"]) == (2 * 10, 0)
    assert kitchen.json("status")["scenarios"] == 3 + 5


def test_a_delta_under_a_fresh_seed_can_be_minted(kitchen):
    kitchen.controller(slack=20)
    (pressed,) = kitchen.workspace.press(seeds=[77])
    assert "seed 77" in pressed.deltas[0].detail
    assert len(kitchen.workspace.mint_from(pressed.deltas[0].id).minted) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seeds", "words"),
    [("9:1", "no range"), ("1..9", "no range"), ("", "no range"), ("1:9999999999", "the limit")],
)
def test_seeds_that_make_no_sense_are_refused(kitchen, seeds, words):
    result = kitchen.run("press", "--seeds", seeds)
    assert result.returncode == 2 and words in result.stderr


@pytest.mark.slow
def test_a_thousand_seeds_click(kitchen):
    kitchen.mint([{"target": 50}], seeds=range(1, 1001), **FRAME)
    clicked = kitchen.click()
    assert clicked.sha and clicked.pressed.contacts == 1000
    assert not kitchen.workspace.check(replay=True).breaches
