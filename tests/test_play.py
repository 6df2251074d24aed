"""Stepping by hand, through the API, and what a killed play leaves."""

import json
import shutil
import signal
import subprocess
import sys

import psutil
import pytest
from endpoint import Server, every_byte, reply
from oven import WORLD, Kitchen
from project import citations
from test_mcp import ask, running, serve, until
from verifier import Verifier

from physics import Refusal, Unknown
from physics.bundles.play import branch
from physics.execution.worker import Worker

OVEN, WAIT = "worlds.Oven", {"wait": 2}


@pytest.fixture(scope="module")
def _clicked(tmp_path_factory):
    kitchen = Kitchen.open(tmp_path_factory.mktemp("kitchen"))
    assert kitchen.click().sha
    return kitchen.root


@pytest.fixture
def kitchen(_clicked, tmp_path):
    return Kitchen(shutil.copytree(_clicked, tmp_path / "kitchen"))


def descendants():
    return set(psutil.Process().children(recursive=True))


def stimuli_of(kitchen, minted):
    (scenario,) = minted.minted
    return kitchen.workspace.show(scenario)["setup"]["stimuli"]


@pytest.mark.slow
def test_a_play_is_the_contact_that_a_press_gives_whatever_was_observed(kitchen):
    before = descendants()
    with kitchen.workspace.play(OVEN, {"target": 70, "stimuli": [{"wait": 1}]}) as play:
        step = play.step(WAIT)
        assert (step.number, step.fate, [e.at for e in step.events]) == (2, "taken", [10, 11])
        assert play.observe().value == play.observe().value == {"heat": step.events[-1].value}
        with pytest.raises(Refusal, match="a stimulus is"):
            play.step("open the door")
        with pytest.raises(Refusal, match="JSON"):
            play.step({"wait": {1}})
        play.step(WAIT)
        assert descendants() > before
    assert descendants() <= before
    workspace, (recording,) = kitchen.workspace, play.recordings
    assert (recording.steps, recording.pressed.deltas, play.close()) == (3, (), recording)
    assert workspace.show(recording.id[:10])["steps"] == [step.to_json() for step in play.steps]

    minted = workspace.mint_from(recording.id[:10])
    assert stimuli_of(kitchen, minted) == [{"wait": 1}, WAIT, WAIT]
    played = workspace.show(play.candidate.id, scenario=minted.minted[0])["id"]
    assert kitchen.click().pressed.cached == 3
    assert workspace.show("head", scenario=minted.minted[0])["id"] == played
    assert not workspace.check().breaches
    assert Verifier(kitchen.root).head == workspace.status().head
    assert f"recording {recording.id[:12]}: 3 steps" in kitchen.run("log").stdout
    assert kitchen.run("report", "--out", kitchen.root / "page.html").returncode == 0


def test_a_step_asked_for_again_is_not_sent_again(kitchen):
    with kitchen.workspace.play(OVEN) as play:
        assert play.step(WAIT, number=1) == play.step(WAIT, number=1)
        for number, stimulus in [(1, {"wait": 3}), (3, WAIT), (0, {}), (-1, WAIT)]:
            with pytest.raises(Refusal, match="The next is 2"):
                play.step(stimulus, number=number)
        assert play.step(WAIT, number=2).events[-1].at == 12


def test_restoring_starts_a_branch_and_keeps_the_first_attempt(kitchen):
    with kitchen.workspace.play(OVEN, {"target": 60}) as play:
        there = play.step(WAIT)
        checkpoint = play.checkpoint()
        play.step({"wait": 5})
        assert play.restore(checkpoint[:8]) == there
        play.step({"wait": 1})
    first, second = (kitchen.workspace.show(each.id) for each in play.recordings)
    assert [(each["from"], each["steps"][-1]["stimulus"]) for each in (first, second)] == [
        (None, {"wait": 5}),
        (checkpoint, {"wait": 1}),
    ]
    with kitchen.workspace.play(OVEN) as later:
        assert later.restore(checkpoint) == there
    with pytest.raises(Refusal, match="closed"):
        later.step(WAIT)


def test_a_checkpoint_is_refused_by_another_body_or_world(kitchen):
    with kitchen.workspace.play(OVEN) as play:
        checkpoint = play.checkpoint()
    kitchen.write("bundle/derive/worlds.py", WORLD.replace("else -5", "else -4"))
    with kitchen.workspace.play(OVEN) as play, pytest.raises(Refusal, match="another world"):
        play.restore(checkpoint)
    kitchen.controller(slack=1)
    with kitchen.workspace.play(OVEN) as play:
        with pytest.raises(Refusal, match="another body"):
            play.restore(checkpoint)
        assert play.step(WAIT).fate == "taken"


def test_a_restore_says_when_the_body_answers_otherwise(kitchen):
    kitchen.controller(also="heat = os.urandom(1)[0] / 2.56")
    with kitchen.workspace.play(OVEN, {"stimuli": [{"wait": 60}]}) as play:
        assert "other events" in play.restore(play.checkpoint()).note


def test_a_red_recording_is_minted_with_the_class_of_its_delta(kitchen):
    kitchen.controller(also="assert heat < 100")
    with kitchen.workspace.play(OVEN, {"target": 200}) as play:
        step = play.step({"wait": 9})
        assert (step.fate, step.note) == ("ended", "raised AssertionError")
        with pytest.raises(Refusal, match="over"):
            play.step(WAIT)
    assert ("completes", "raised") in citations(play.close())
    (scenario,) = kitchen.workspace.mint_from(play.close().id, tags=["hot"]).minted
    shown = kitchen.workspace.show(scenario)
    assert shown["class"] != "founding" and shown["tags"] == ["hot"]
    assert {delta.scenario for delta in kitchen.click().pressed.deltas} == {scenario}


def kill_the_workers(before):
    for process in descendants() - before:
        if not process.children():
            process.kill()


@pytest.mark.slow
def test_a_step_whose_worker_was_lost_is_unknown_and_stays_so(kitchen):
    before = descendants()
    with kitchen.workspace.play(OVEN) as play:
        play.step(WAIT)
        checkpoint = play.checkpoint()
        kill_the_workers(before)
        assert play.step({"wait": 7}, number=2).fate == "unknown"
        assert play.step({"wait": 7}, number=2).fate == "unknown"
        with pytest.raises(Refusal, match="over"):
            play.step({"wait": 7})
        assert play.restore(checkpoint).fate == "taken"
        kill_the_workers(before)
        with pytest.raises(Unknown):
            play.observe()
    lost = play.recordings[0]
    assert (lost.fate, lost.pressed.unknown, lost.pressed.deltas) == ("unknown", 1, ())
    assert stimuli_of(kitchen, kitchen.workspace.mint_from(lost.id)) == [WAIT]
    assert not kitchen.workspace.check().breaches


@pytest.mark.slow
def test_a_step_that_hangs_is_unknown_and_leaves_no_process(kitchen):
    kitchen.settings("budgets: {wall_s: 2}")
    kitchen.controller(also="heat > 100 and os.system('setsid sleep 600')")
    before = descendants()
    with kitchen.workspace.play(OVEN, {"target": 200}) as play:
        step = play.step({"wait": 9})
    assert (step.fate, step.note) == ("unknown", "it overran `wall_s`")
    assert descendants() <= before


def test_an_interrupted_step_is_recorded_as_unknown(kitchen, monkeypatch):
    def interrupt(*_):
        monkeypatch.undo()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), kitchen.workspace.play(OVEN) as play:
        monkeypatch.setattr(Worker, "_reply", interrupt)
        play.step(WAIT)
    assert kitchen.workspace.show(play.close().id)["steps"][1]["fate"] == "unknown"


def test_a_recording_is_limited_in_steps_and_bytes(kitchen, monkeypatch):
    monkeypatch.setattr(branch, "MOST_STEPS", 2)
    kitchen.settings("budgets: {trace_mb: 0.01}")
    with kitchen.workspace.play(OVEN) as play:
        with pytest.raises(Refusal, match="1 MB of stimuli"):
            play.step({"wait": 1, "note": "x" * 2**20})
        play.step({"wait": 100})
        checkpoint = play.checkpoint()
        play.step(WAIT)
        with pytest.raises(Refusal, match="at most 2 steps"):
            play.step(WAIT)
        play.restore(checkpoint)
        assert play.step({"wait": 100}).fate == "full"
    assert stimuli_of(kitchen, kitchen.workspace.mint_from(play.close().id)) == [{"wait": 100}]
    assert kitchen.click().sha


def test_what_cannot_be_played_is_refused_and_leaves_nothing(kitchen):
    kitchen.write("bundle/derive/still.py", "def life(setup, random):\n    return {}")
    stored, before = kitchen.stored(), descendants()
    for world, setup, cause in [
        ("still.life", {}, "takes no steps"),
        ("worlds.Fridge", {}, "does not build"),
        ("Oven", {}, "MODULE.NAME"),
        (OVEN, {"stimuli": ["x"]}, "a stimulus is"),
        (OVEN, [], "mapping"),
    ]:
        with pytest.raises(Refusal, match=cause):
            kitchen.workspace.play(world, setup)
    kitchen.write("bundle/body/sorter.py", "import nothing_of_the_kind")
    with pytest.raises(Refusal, match="nothing_of_the_kind"):
        kitchen.workspace.play(OVEN)
    assert kitchen.stored() == stored and descendants() <= before


def test_stimuli_are_redacted_before_they_are_played(kitchen):
    kitchen.write("bundle/derive/privacy.py", "def hide(text):\n    return '[gone]'")
    kitchen.write("bundle/derive/worlds.py", WORLD.replace('given = {"t', 'given = {**setup, "t'))
    kitchen.settings("redact: privacy.hide")
    with kitchen.workspace.play(OVEN, {"cook": "Anastasia"}) as play:
        play.step({"wait": 1, "for": "Ana"})
    assert "Ana" not in str(kitchen.workspace.show(play.close().id))
    assert b"Anastasia" not in every_byte(kitchen.root)


def test_check_misses_no_pack_of_steps(kitchen):
    with kitchen.workspace.play(OVEN) as play:
        play.step(WAIT)
    (entry,) = kitchen.workspace.log(kinds=["play"])
    (kitchen.root / (path := f"stores/packs/{entry['steps'][0]}.zst")).unlink()
    assert [breach.path for breach in kitchen.workspace.check().breaches] == [path]


@pytest.mark.slow
def test_a_model_is_stepped_within_its_calls(kitchen):
    with Server() as server:
        server.model = lambda request: reply("on", heat=None)
        kitchen.write("bundle/body/prompt.md", "Heat the oven.")
        model = f"model: {{url: '{server.url}', name: tiny, max_calls: 11}}"
        kitchen.write("bundle/bundle.yaml", f"carrier: slot-prompt\nentry: prompt.md\n{model}")
        with kitchen.workspace.play(OVEN) as play:
            assert play.step(WAIT).fate == "taken"
            assert "max_calls" in play.step(WAIT).note
        assert play.close().pressed.usage["calls"] == len(server.requests) == 11


def killed_after(kitchen, script):
    """Play in a process that ends by SIGKILL. Return the steps that it had been answered."""
    program = (
        "import json, os, physics\n"
        f"play = physics.Workspace().play({OVEN!r}, {{'cook': 'Anastasia'}})\n{script}\n"
        "print(json.dumps([step.to_json() for step in play.steps]), flush=True)\n"
        "os.kill(os.getpid(), 9)"
    )
    command = [sys.executable, "-c", program]
    result = subprocess.run(command, cwd=kitchen.root, stdout=subprocess.PIPE, timeout=120)
    assert result.returncode == -signal.SIGKILL
    return json.loads(result.stdout)


@pytest.mark.slow
def test_a_killed_play_resumes_from_its_last_step(kitchen):
    kitchen.write("bundle/derive/privacy.py", "def hide(text):\n    return '[gone]'")
    kitchen.settings("redact: privacy.hide")
    dial = '"heat", self.heat, blob=bytes([self.heat % 256]) * 9)'
    kitchen.write("bundle/derive/worlds.py", WORLD.replace('"heat", self.heat)', dial))
    script = "for n in (1, 600, 2, 3): play.step({'wait': n, 'for': 'Anastasia'})"
    answered = killed_after(kitchen, script)
    assert b"Anastasia" not in every_byte(kitchen.root)
    shutil.rmtree(kitchen.root / ".physics")
    workspace = kitchen.workspace
    (entry,) = workspace.log(kinds=["play"])
    assert workspace.show(entry["play"])["steps"] == answered and len(entry["steps"]) == 2
    checked = workspace.check()
    assert entry["blobs"] and not checked.breaches and not checked.leftovers
    assert Verifier(kitchen.root).head == workspace.status().head
    with workspace.play(OVEN) as play:
        assert play.restore(entry["play"]).to_json() == answered[-1]
        assert play.step(WAIT, number=5).fate == "taken"
    minted = stimuli_of(kitchen, workspace.mint_from(entry["play"]))
    assert minted == [step["stimulus"] for step in answered[1:]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "counts"),
    [
        ("", [0]),
        ("play.step({'wait': 1}); play.checkpoint()", [1]),
        ("play.checkpoint(); play.step({'wait': 1})", [1, 0]),
        ("here = play.checkpoint(); play.restore(here); play.step({'wait': 1})", [1, 0, 0]),
    ],
)
def test_a_kill_adds_only_what_the_ledger_lacked(kitchen, script, counts):
    answered = killed_after(kitchen, script)
    entries = kitchen.workspace.log(kinds=["play"])
    assert [entry["count"] for entry in entries] == counts
    assert kitchen.workspace.show(entries[0]["play"])["steps"] == answered
    assert not kitchen.workspace.check().breaches


def test_the_steps_of_a_play_that_lives_cost_no_ledger_file(kitchen):
    with kitchen.workspace.play(OVEN) as play:
        before = len(kitchen.workspace.log_graph())
        for _ in range(3):
            play.step(WAIT)
        assert not kitchen.workspace.log(kinds=["play"])
    assert len(kitchen.workspace.log_graph()) == before + 1
    assert not [path for path in kitchen.stored() if ".pending" in path]


@pytest.mark.slow
def test_a_play_outlives_its_server(kitchen):
    before = set(psutil.Process().children())

    async def killed(client):
        await ask(client, "play_start", world=OVEN)
        step = await ask(client, "play_step", play="1", number=1, stimulus=WAIT)
        (server,) = set(psutil.Process().children()) - before
        server.kill()
        await until(lambda: not running([server]))
        return step

    async def resumed(client):
        (entry,) = (await ask(client, "log", kinds=["play"]))["entries"]
        await ask(client, "play_start", world=OVEN)
        return await ask(client, "play_restore", play="1", checkpoint=entry["play"])

    assert serve(kitchen, killed).items() <= serve(kitchen, resumed).items()


@pytest.mark.slow
def test_a_server_says_which_play_it_could_not_close(kitchen):
    ledger, aside = kitchen.root / "ledger", kitchen.root / "aside"

    async def story(client):
        await ask(client, "play_start", world=OVEN)
        await ask(client, "play_step", play="1", number=1, stimulus=WAIT)
        ledger.rename(aside)
        ledger.touch()

    with open(kitchen.root / "said", "w") as message:
        serve(kitchen, story, errlog=message)
    assert "Play 1 did not close" in (kitchen.root / "said").read_text()
    ledger.unlink()
    aside.rename(ledger)
    assert [entry["count"] for entry in kitchen.workspace.log(kinds=["play"])] == [1]
