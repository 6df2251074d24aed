"""The cartridge and its console, by the API and over MCP. They need sdcc."""

import base64
import json
import shutil
import signal
import subprocess
from io import BytesIO

import anyio
import psutil
import pytest
from browser import chromium, visiting
from physics_examples.gameboy.story import LEAP
from PIL import Image
from staged import EXAMPLES, Example, importing_from, told
from test_mcp import ask, serve
from verifier import Verifier

from physics import Refusal

with importing_from("gameboy/bundle/derive"):
    from handheld.cartridge import problems_of

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("sdcc"), reason="sdcc is not installed"),
]
CONSOLE, PLAYER = "handheld.Console", {"at": "player", "bytes": 2}


@pytest.fixture(scope="module")
def cellar(tmp_path_factory):
    """Return the Game Boy example, clicked on its walks, its route and a dash at a wall."""
    example = Example.copy_example("gameboy", tmp_path_factory.mktemp("gameboy"))
    example.mint(example.root / "setups/walks.yaml", world=CONSOLE)
    example.mint(example.root / "setups/route.yaml", world=CONSOLE, tags=["route"])
    dash = [{"hold": ["right"], "frames": 16}, {"hold": ["right", "b"], "frames": 8}]
    example.mint([{"stimuli": dash}], world=CONSOLE)
    assert example.click().sha
    return example


def test_a_step_holds_exactly_its_buttons_for_exactly_its_frames(cellar):
    with cellar.workspace.play(CONSOLE) as play:
        step = play.step({"hold": ["down"], "frames": 12, "samples": 3})
        screens = [event for event in step.events if event.blob]
        assert [event.at for event in screens] == [4, 8, 12]
        images = [Image.open(BytesIO(step.blobs[event.blob])) for event in screens]
        assert {(image.format, image.size) for image in images} == {("PNG", (160, 144))}
        assert images[0].tobytes() == images[1].tobytes() != images[2].tobytes()
        assert play.observe(PLAYER).value == [2, 4]
        play.step({"frames": 60})
        assert play.observe(PLAYER).value == [2, 4]
        for wrong in ({"hold": "a", "frames": 1}, {"frames": 601}, {"frames": 1, "samples": 2}, 5):
            with pytest.raises(Refusal):
                play.step(wrong)


def test_inspection_is_bounded(cellar):
    with cellar.workspace.play(CONSOLE) as play:
        sprites = play.observe("sprites").value
        assert (len(sprites), sprites[0]) == (40, {"x": 16, "y": 16, "tile": 3, "flags": 0})
        for at, size in [(0x9F00, 256), (0xC000, 256), (0xFE00, 160), (0xFF80, 127)]:
            assert len(play.observe({"at": at, "bytes": size}).value) == size
        for at, size in [(0xC000, 257), (0xC000, 0), (0x9FFF, 2), (0xFF00, 1), ("level", 1)]:
            with pytest.raises(Refusal):
                play.observe({"at": at, "bytes": size})
        with pytest.raises(Refusal, match="a query is"):
            play.observe({**PLAYER, "write": [9, 9]})


def test_claims_follow_the_symbols_of_each_build(cellar):
    moved = "uint8_t padding[9];\nuint8_t player[2];"
    assert not cellar.objectors("body/game.c", "uint8_t player[2];", moved)


@pytest.mark.parametrize(
    ("claim", "path", "old", "new"),
    [
        (LEAP.claim, LEAP.path, LEAP.old, LEAP.new),
        ("moves-are-asked-for", LEAP.path, "held & LEFT ? -1", "held & LEFT ? 1"),
        ("sprite-is-the-player", LEAP.path, "player[1] + 16", "player[1] + 8"),
        ("stairs-win", LEAP.path, "won = 1", "won = 0"),
        (
            "cartridge-is-sound",
            "bundle.yaml",
            "game.ihx game.gb",
            "game.ihx game.gb && echo >>game.gb",
        ),
    ],
)
def test_each_claim_can_fail(cellar, claim, path, old, new):
    assert claim in cellar.objectors(path, old, new)


def test_a_failed_build_keeps_the_compilers_output(cellar):
    assert cellar.objectors("body/game.c", "won = 0;", "lost = 0;") == {"completes"}
    (entry,) = cellar.workspace.log(kinds=["delta"], limit=1)
    assert "Undefined identifier 'lost'" in entry["first"][0]["detail"]
    with pytest.raises(Refusal, match="Undefined identifier 'lost'"):
        cellar.workspace.play(CONSOLE, candidate=entry["candidate"])


def test_each_part_of_the_header_is_checked(tmp_path):
    shutil.copy(EXAMPLES / "gameboy/bundle/body/game.c", tmp_path)
    build = "sdcc -msm83 game.c && makebin -Z game.ihx game.gb"
    subprocess.run(build, shell=True, cwd=tmp_path, check=True)
    rom = (tmp_path / "game.gb").read_bytes()
    assert problems_of(rom) == []
    for at, part in [(0x104, "logo"), (0x148, "size"), (0x134, "header's"), (0x300, "global")]:
        assert part in problems_of(rom[:at] + bytes([rom[at] ^ 1]) + rom[at + 1 :])[0]
    assert problems_of(rom[:100])


def test_a_seat_plays_over_mcp(cellar):
    async def story(client):
        """Start, step, observe, restore and close a play, and mint its recording."""
        started = await client.call_tool("play_start", {"world": CONSOLE, "candidate": "head"})
        play = {"play": started.structured_content["play"]}
        checkpoint = await ask(client, "play_checkpoint", **play)
        step = {**play, "number": 1, "stimulus": {"hold": ["up"], "frames": 4, "samples": 2}}
        first, again = [await client.call_tool("play_step", step) for _ in range(2)]
        assert first == again
        assert [content.type for content in first.content] == ["text", "image", "image"]
        assert Image.open(BytesIO(base64.b64decode(first.content[-1].data))).size == (160, 144)
        assert (await ask(client, "play_observe", query=PLAYER, **play))["value"] == [2, 1]
        assert len((await ask(client, "play_observe", query="sprites", **play))["value"]) == 40

        restored = await client.call_tool("play_restore", play | checkpoint)
        kept = restored.structured_content["kept"]["recording"]
        assert (await ask(client, "play_observe", query=PLAYER, **play))["value"] == [2, 2]
        assert (await ask(client, "play_close", **play))["steps"] == 0
        assert "No play" in (await ask(client, "play_close", error=True, **play))["error"]
        shown = await ask(client, "show", id=kept)
        assert (shown["seat"], shown["steps"][1]) == ("an-agent", json.loads(first.content[0].text))
        assert (await ask(client, "mint", deltas=[kept]))["minted"]

    serve(cellar, story)


@pytest.mark.parametrize("frames", [11, 12], ids=["the client leaves", "SIGTERM"])
def test_a_play_that_is_left_open_is_recorded(cellar, frames):
    before = set(psutil.Process().children(recursive=True))

    async def story(client):
        """Start a play without closing it, and return the processes that were started."""
        setup = {"stimuli": [{"frames": frames}]}
        await client.call_tool("play_start", {"world": CONSOLE, "setup": setup})
        started = set(psutil.Process().children(recursive=True)) - before
        if frames == 12:
            (server,) = set(psutil.Process().children()) - before
            server.send_signal(signal.SIGTERM)
            while server.is_running():
                await anyio.sleep(0.05)
        return started

    assert not [process for process in serve(cellar, story) if process.is_running()]
    (entry,) = cellar.workspace.log(kinds=["play"], limit=1)
    assert cellar.workspace.show(entry["play"])["steps"][1]["stimulus"] == {"frames": frames}


@pytest.mark.long
def test_the_story_leaves_a_grave_with_its_frames_in_the_report(tmp_path):
    told("gameboy", tmp_path)
    workspace = Example(tmp_path).workspace
    (grave,) = workspace.graveyard()
    assert grave["cites"] == [LEAP.claim]
    assert Verifier(tmp_path).head == workspace.status().head
    with chromium() as browser, visiting(browser, (tmp_path / "report.html").as_uri()) as page:
        page.goto(f"{page.url}#{grave['candidate'][:12]}")
        frame = page.locator(".timeline img").last
        frame.scroll_into_view_if_needed()
        assert frame.evaluate("image => image.decode().then(() => image.naturalWidth)") == 160
