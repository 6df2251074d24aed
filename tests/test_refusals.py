"""A refusal carries its remedy as data, and each front end words it."""

import pickle
import shlex

import anyio
import pytest
from mcp import Client
from project import ASCENDING

from physics import Change, Refusal
from physics.core.errors import BLANK, Command, Damage
from physics.mcp.arguments import as_call
from physics.mcp.server import server


def test_undeclared_deaths_are_data_for_every_front_end(sorting):
    sorting.claims(ASCENDING)
    with pytest.raises(Refusal) as raised:
        sorting.workspace.click(change=Change("Drop it"))
    refusal = pickle.loads(pickle.dumps(raised.value))
    options = {"message": "Drop it", "kill": ["same-items"], "why": BLANK}
    assert refusal.commands == [Command("click", (), options)]
    assert str(refusal).endswith("""\n  physics click -m 'Drop it' --kill same-items --why "…\"""")
    assert [(each.label, each.place) for each in refusal.unmet] == [
        ("same-items", "bundle/claims.yaml")
    ]

    async def click():
        async with Client(server(sorting.workspace)) as client:
            return (await client.call_tool("click", {"message": "Drop it"})).structured_content

    message = anyio.run(click)
    assert message["hint"].endswith(
        '\n  click({"message": "Drop it", "kill": {"same-items": "…"}})'
    )
    assert message["way_out"][-1] == {"name": "click", "ids": [], "options": options}
    assert (message["exit"], message["unmet"]) == (2, refusal.to_json()["unmet"])


@pytest.mark.parametrize(
    ("command", "call"),
    [
        (Command("check"), "check({})"),
        (Command("show", ["41c9"]), 'show({"id": "41c9"})'),
        (Command("compare", ["head", "41c9"]), 'compare({"a": "head", "b": "41c9"})'),
        (Command("click", ["4"], {"from": "b"}), 'click({"candidates": ["4"], "folder": "b"})'),
        (Command("log", options={"kind": "play"}), 'log({"kinds": ["play"]})'),
        (Command("press", options={"no-cache": True}), 'press({"no_cache": true})'),
        (Command("check", options={"live": True}), "physics check --live"),
        (Command("offer", ["github"]), "physics offer github"),
    ],
)
def test_a_seat_is_given_a_call_where_a_tool_takes_the_whole_command(command, call):
    assert as_call(command) == call


@pytest.mark.parametrize("word", ["two words", "$(x)", "$(x)…", "it's", "a*", "DELTA…", BLANK, ""])
def test_a_shell_reads_each_word_back(word):
    worded = str(Command("click", [word], {"why": word}))
    assert shlex.split(worded) == ["physics", "click", word, "--why", word]


@pytest.mark.parametrize("error", [Damage("a", "is missing"), Refusal("No.", hint="Mend it.")])
def test_errors_pickle(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), copy.way_out) == (type(error), str(error), error.way_out)
