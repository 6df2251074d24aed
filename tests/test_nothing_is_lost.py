"""No option overwrites a person's file, and a loop loses neither their edits nor its seat's."""

import json
import os
import subprocess

import pytest
from adopted import CODE, FILE
from project import PHYSICS
from test_no_namespaces import REFUSING

from physics import Goal, Refusal

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "words", ["report --out", "check --junit", "review main --markdown", "review main --sarif"]
)
def test_an_option_overwrites_only_what_it_made(keeping, words):
    source = (keeping.root / CODE).read_bytes()
    (keeping.root.parent / "link").symlink_to(keeping.root / CODE)
    for path in (CODE, "../link"):
        assert "would overwrite" in keeping.json(*words.split(), path, exit=2)["error"]
    assert (keeping.root / CODE).read_bytes() == source
    for _ in range(2):
        keeping.json(*words.split(), "../made")
        assert (keeping.root.parent / "made").read_bytes()


def test_a_loop_refuses_its_report_before_any_round(keeping, tmp_path):
    with pytest.raises(Refusal, match="would overwrite"):
        keeping.workspace.loop(Goal("Add", [f"touch {tmp_path}/ran"]), out=keeping.root / CODE)
    assert not (tmp_path / "ran").exists()


def test_the_seats_edits_and_the_users_are_all_in_the_tree_after_the_merge(keeping, monkeypatch):
    def edit(path, before="", after=""):
        keeping.write(path, before + (keeping.root / path).read_text() + after)

    def meanwhile(_):
        edit(FILE, after="# during\n")
        edit("CHANGELOG.md", after="the user's\n")

    monkeypatch.chdir(keeping.root)
    keeping.write("CHANGELOG.md", "1\n2\n3\n4\n")
    keeping.write(".gitignore", "*.log\n")
    (keeping.root / "CHANGES").symlink_to("CHANGELOG.md")
    keeping.commit()
    keeping.write("tests/.env", "TOKEN=hunter2")
    edit(FILE, after="# before\n")
    edit(CODE, before="# the user's\n")
    edit("physics-workspace/bundle.yaml", after="\nbounds:\n- {id: one, run: echo 1, at_most: 2}\n")
    keeping.write("notes.txt", "the user's secret")
    seat = (
        f"sed -i 1s/user/seat/ {CODE}; sed -i 1s/1/one/ CHANGELOG.md; mkdir .github;"
        " cp tests/.env seat.log; head -c 5000000 /dev/zero > big;"
        " echo new > .github/new.yml; echo new > NEWS"
    )
    looped = keeping.workspace.loop(Goal("Add", [seat], lower=["one"], rounds=1), each=meanwhile)
    assert [each.outcome for each in looped.history] == ["sha"]
    listed = keeping.git("ls-tree", "-r", "--name-only", looped.branch).stdout.split()
    assert {"NEWS", "big", ".github/new.yml"} <= {*listed}
    assert not {"notes.txt", "seat.log", "tests/.env"} & {*listed}
    assert not keeping.git("grep", "hunter2", looped.branch, check=False).stdout

    subprocess.run(looped.take, shell=True, check=True)
    assert (keeping.root / "CHANGELOG.md").read_text() == "one\n2\n3\n4\nthe user's\n"
    assert (keeping.root / "CHANGES").is_symlink()
    assert (keeping.root / FILE).read_text().endswith("\n# before\n# during\n")
    assert (keeping.root / CODE).read_text().startswith("# the seat's\n")
    assert (keeping.root / "notes.txt").exists() and not keeping.git("stash", "list").stdout


@pytest.mark.parametrize("prefix", [[], REFUSING], ids=["as it is", "no namespaces"])
def test_a_seat_writes_its_home_and_not_the_real_project(keeping, tmp_path, prefix):
    closed = [CODE, "new.py", ".git/config", "physics-workspace/ledger/new"]
    tries = "".join(f"echo forged >> {keeping.root}/{path}; " for path in closed)
    seat = (
        f"{tries} rm {keeping.root}/{FILE}; echo saved > ~/new && mv ~/new ~/.agent.json"
        f" && mktemp && echo '# more' >> {CODE}"
    )
    (tmp_path / ".agent.json").write_text("old")
    words = "loop", "--seat", seat, "--goal", "Add", "--rounds", "1", "--json"
    environment = os.environ | {"HOME": str(tmp_path)}
    message = subprocess.check_output(
        [*prefix, PHYSICS, "-C", keeping.root, *words], env=environment
    )
    assert json.loads(message)["shas"] == 1
    assert (tmp_path / ".agent.json").read_text() == "saved\n"
    files = [keeping.root / path for path in closed]
    assert not any(file.exists() and "forged" in file.read_text() for file in files)
    assert (keeping.root / FILE).exists()
