"""The table of commands is right, and an adopted project is described by its tests and source."""

import re
from importlib import import_module

import pytest
from stored_workspaces import copy_of
from typer.testing import CliRunner

from physics.cli import COMMANDS
from physics.cli.app import app

JARGON = re.compile(r"\b(contacts?|derive|body|scenarios?|cpu_s|load_s)\b|The test passes")


@pytest.fixture(autouse=True)
def _every_command():
    for module in COMMANDS:
        import_module(f"physics.cli.{module}")


def test_the_table_of_commands_names_the_module_of_each():
    registered = {info.name: info.callback.__module__ for info in app.registered_commands}
    listed = {name: f"physics.cli.{module}" for module in COMMANDS for name in COMMANDS[module]}
    assert registered == listed


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("status", "1 failed change"),
        ("log", "run 2 of the test suite"),
        ("brief", "+++ b/prices/__init__.py"),
        ("show head", "passing tests"),
        ("show GRAVE", "+++ b/prices/__init__.py"),
        ("compare GRAVE head", "prices.total   failed -> passed"),
    ],
)
def test_the_record_of_a_project_reads_without_jargon(tmp_path, monkeypatch, command, expected):
    prices = copy_of("prices", tmp_path)
    (grave,) = prices.workspace.graveyard()
    monkeypatch.chdir(prices.root)
    result = CliRunner().invoke(app, command.replace("GRAVE", grave["candidate"]).split())
    assert result.exit_code == 0 and expected in result.output
    assert not JARGON.search(result.output)
