"""Whatever git's rules say, a clone is whole, or `check` says why not. Git's failures are said."""

import shutil

import pytest
from adopted import Calc
from project import Project
from records import breaches, flip_a_bit, repair
from stored_workspaces import RELEASED

from physics import Refusal, Workspace

PATTERNS = "db/ objects/ packs *.yaml *.zst *.jsonl [0-9a-f]* .* ??/ stores ledger/ body".split()
ALLOW_LIST = "*\n!*/\n!*.py\n"
ASIDE = "physics-workspace"


def repository(root, rules, file=".gitignore"):
    top = Project(root)
    top.write("README.md", "")
    top.commit()
    top.git("config", "core.excludesFile", root / ".git/everywhere")
    top.write(file, rules)
    return top


def cloned(top, inside=""):
    top.commit()
    top.git("clone", top.root, top.root.with_name("clone"))
    return Project(top.root.with_name("clone") / inside)


def released(root):
    """A project that was adopted before its workspace's rules covered objects."""
    return Project(shutil.copytree(RELEASED / "format-1/calc", root, dirs_exist_ok=True))


@pytest.mark.parametrize(
    ("rules", "file"),
    [
        ("\n".join(PATTERNS), ".gitignore"),
        ("\n".join(PATTERNS), ".git/info/exclude"),
        ("\n".join(PATTERNS), ".git/everywhere"),
        (ALLOW_LIST, ".gitignore"),
        ("*\n!/work/\n", ".gitignore"),
    ],
)
def test_a_clone_is_whole_and_has_no_cache(sorting, tmp_path, rules, file):
    top = repository(tmp_path / "top", rules, file)
    top.write(".gitattributes", "* text eol=crlf ident\n*.yaml working-tree-encoding=UTF-16\n")
    top.write("work/.gitattributes", "physics.yaml !working-tree-encoding\n")
    shutil.copytree(
        sorting.root,
        top.root / "work",
        ignore=lambda *_: [".gitignore", ".gitattributes"],
        dirs_exist_ok=True,
    )
    top.write("work/bundle/body/__pycache__/sorter.pyc", "")
    assert Workspace.init(top.root / "work").check().breaches == []
    clone = cloned(top, "work")
    assert not [*clone.root.rglob("__pycache__"), *clone.root.glob(".physics")]
    assert (clone.stored(), breaches(clone, current=True)) == (sorting.stored(), [])


@pytest.mark.slow
def test_a_clone_of_an_adopted_project_is_whole(tmp_path):
    calc = Calc.new(tmp_path / "calc")
    calc.commit()
    repository(calc.root, "*.yaml\n*.zst\n*.jsonl\n.*\nobjects/\n??/\n")
    assert calc.adopt().clicked.sha
    clone = cloned(calc)
    assert breaches(clone, current=True) == []
    assert (clone.root / ASIDE / ".gitignore").exists()


@pytest.mark.parametrize("rule", ["physics*", "*"])
def test_adopt_refuses_a_rule_that_no_inner_file_can_undo(tmp_path, rule):
    calc = Calc.new(tmp_path / "calc")
    calc.commit()
    calc.write(".gitignore", f"# mine\n{rule}\n")
    status = calc.git("status", "--porcelain", "--ignored").stdout
    with pytest.raises(Refusal, match=rf"\.gitignore:2(.|\n)*\n  !/{ASIDE}/$"):
        calc.adopt()
    assert calc.git("status", "--porcelain", "--ignored").stdout == status


@pytest.mark.parametrize(
    ("rules", "file"),
    [
        ("objects/", ".gitignore"),
        ("[0-9a-f]*", ".git/everywhere"),
        ("bundle.yaml", ".git/info/exclude"),
        ("physics-*", ".gitignore"),
        ("*", ".git/info/exclude"),
        ("objects", f"{ASIDE}/.gitignore"),
        ("objects", f"{ASIDE}/stores/.gitignore"),
    ],
)
def test_check_names_the_rule_once_and_its_repair_works(tmp_path, rules, file):
    top = repository(tmp_path / "top", "")
    released(top.root)
    top.git("add", "--", ".", f":!{ASIDE}")
    top.write(file, rules)
    (breach,) = top.workspace.check().breaches
    assert f"`{rules}` at " in breach.detail and f"{file}:1." in breach.detail
    assert len(repair(top)) == 1
    assert breaches(cloned(top)) == []


def test_a_rule_added_after_the_workspaces_own_is_outranked(sorting):
    sorting.git("init")
    assert breaches(sorting) == []
    with (sorting.root / ".gitignore").open("a") as file:
        file.write("objects/")
    assert repair(sorting) == ["physics check --rewrite"]


@pytest.mark.parametrize("rule", ["scratch/", "scratch/*"])
def test_a_scratch_folder_is_no_breach_until_git_has_some_of_it(sorting, tmp_path, rule):
    top = repository(tmp_path / "top", rule)
    plain = Project(shutil.copytree(sorting.root, top.root / "scratch/sorting"))
    for project in (plain, released(top.root / "scratch/calc")):
        assert breaches(project) == []
        project.git("add", "-f", project.workspace.root / "ledger")
        assert len(breaches(project)) == len(repair(project)) == 1


def test_a_clone_that_lacks_ignored_files_is_sent_to_the_one_that_made_them(tmp_path):
    top = repository(tmp_path / "top", "objects/")
    clone = cloned(released(top.root))
    advice = {breach.repair.splitlines()[0] for breach in clone.workspace.check().breaches}
    assert len(advice) == 1 and "`objects/` at .gitignore:1" in (message := advice.pop())
    assert "clone that made it" in message
    repair(top)
    top.commit()
    clone.git("pull")
    assert breaches(clone) == []


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("owner", "dubious ownership"), ("path", "not on the PATH"), ("objects", "bad object")],
)
def test_when_git_fails_its_reason_is_given_and_no_advice(sorting, monkeypatch, fault, reason):
    sorting.commit()
    flip_a_bit(next((sorting.root / "ledger").iterdir()))
    if fault == "objects":
        head = sorting.git("rev-parse", "HEAD").stdout.strip()
        (sorting.root / ".git/objects" / head[:2] / head[2:]).unlink()
    else:
        monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER" if fault == "owner" else "PATH", "1")
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
        monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for command in (sorting.workspace.check, lambda: sorting.workspace.set_aside("Damaged.")):
        with pytest.raises(Refusal, match=reason):
            command()
    with pytest.raises(Refusal, match=f"{reason}|Git says"):
        sorting.workspace.check(since="main")


def test_a_repository_with_no_commit_is_no_failure(sorting):
    sorting.git("init")
    flip_a_bit(next((sorting.root / "scenarios").iterdir()))
    assert repair(sorting) == ["physics check --rewrite"]
