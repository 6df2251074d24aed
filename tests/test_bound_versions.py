"""Bounds judged on scripted command output, so that no worker starts."""

from collections import Counter
from dataclasses import replace

import pytest

from physics.bounds import versions
from physics.bounds.checkers import checkers_of, own_paths_in, paths_in, steps_of
from physics.bounds.evaluator import BoundsEvaluator
from physics.bounds.output import CommandOutput, parse_output
from physics.bounds.settings import files_of, patterns_read_by, with_earlier_settings, with_settings
from physics.core.bounds import Bound, Step
from physics.core.bundle import Bundle, File
from physics.core.candidate import Candidate, Kill
from physics.core.claims.kinds import BOUND
from physics.core.delta import Departure
from physics.core.encoding import encode, plain
from physics.core.options import Options
from physics.core.results import Pressed
from physics.core.state import Commitment, State
from physics.engine.session import Base, Session
from physics.project.scratch import scratch_session

SIZE = Bound("size", "cat body/size", at_most=10)
TIME = Bound("time", "cat body/time", at_most=10, noisy=True)
LINT = Bound("lint", "cat body/report", findings="lines", checkers=["ruff"])
UNUSED = "body/a.py:1:1: F401 `os` is unused"


class NoOtherClaims:
    """The evaluator that the bounds wrap, with nothing of its own to check."""

    def unmet_commitments(self, candidate, scenarios, session):
        return []


class Workspace:
    """A scratch store whose live commitments the test sets."""

    def __init__(self, session):
        self.session = session
        self.live = []
        self.runs = Counter()

    def bundle(self, bound, **texts):
        store = self.session.store
        files = {
            name.replace("_", "."): File(store.put_object(text.encode()))
            for name, text in texts.items()
        }
        return Bundle("python", "a:main", body=files, bounds=(bound,))

    def commit_to(self, bound, **texts):
        """Make a bound live, as a click of these files would."""
        bundle = self.bundle(bound, **texts)
        since = self.session.store.put_object(encode(plain(bundle)))
        (stated,) = BOUND.stated(Candidate(bundle, None, "", ""))
        self.live.append(Commitment(stated.label, stated.value | {"since": since}))
        return self.live[-1]

    def version(self, bound, **texts):
        return versions.versions_of(self.bundle(bound, **texts), None, self.live, self.session)[0]

    def deltas(self, bound, **texts):
        candidate = Candidate(self.bundle(bound, **texts), None, "", "")
        green = Pressed(candidate, 1, 1, 0, 0, 0, 0, (), table="table")
        return BoundsEvaluator(NoOtherClaims()).add_deltas(green, self.session, whole=True).deltas

    def killed(self, bound, **texts):
        kills = (Kill(bound.id, "It is meant."),)
        candidate = Candidate(self.bundle(bound, **texts), None, "", "", kills=kills)
        unmet = BoundsEvaluator(NoOtherClaims()).unmet_commitments(candidate, [], self.session)
        return [commitment for entry in unmet for commitment in entry.commitments]


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """Each `cat FILE` prints that file. If it has `|`, the attempts print its parts in turn."""

    class ScriptedMeasurer:
        def __init__(self, bound, bundle, session):
            self.bound = bound

        def measure(self, files, attempt=1):
            file = files.get(self.bound.run.split()[-1])
            if file is None:
                return parse_output(CommandOutput([2], "", ""), self.bound)
            workspace.runs[file.id, attempt] += 1
            outputs = session.store.object(file.id).decode().split("|")
            return parse_output(
                CommandOutput([0], outputs[(attempt - 1) % len(outputs)], ""), self.bound
            )

    monkeypatch.setattr(versions, "Measurer", ScriptedMeasurer)
    monkeypatch.setattr("physics.execution.pool.Pool.prepare", lambda *arguments: None)
    monkeypatch.setattr(Session, "state", property(lambda _: State(live=tuple(workspace.live))))
    with scratch_session(tmp_path, Options(jobs=1)) as session:
        workspace = Workspace(session)
        yield workspace


def test_a_number_at_its_limit_passes_and_one_past_it_is_a_delta(workspace):
    workspace.commit_to(SIZE, size="8")
    assert workspace.deltas(SIZE, size="10") == ()
    (delta,) = workspace.deltas(SIZE, size="11")
    assert (delta.cites, delta.cls, delta.kept) == ("size", Departure.CONTRADICTION, False)
    assert "It measures 11, over the limit of 10." in delta.detail
    assert "--kill size" in delta.detail


def test_a_lower_limit_points_the_other_way(workspace):
    floor = Bound("size", "cat body/size", at_least=10)
    assert workspace.deltas(floor, size="11") == ()
    assert "under the limit of 10" in workspace.deltas(floor, size="9")[0].detail


def test_a_command_that_fails_is_a_delta(workspace):
    (delta,) = workspace.deltas(SIZE)
    assert delta.cls == Departure.CLAIM_FAILED
    assert "exited with status 2" in delta.detail


def test_the_tightest_live_limit_counts(workspace):
    workspace.commit_to(replace(SIZE, at_most=5), size="5")
    version = workspace.version(SIZE, size="7")
    assert version.bound.limit == 5
    assert version.is_past_limit


def test_a_number_that_is_no_worse_than_at_the_base_is_excused(workspace):
    commitment = workspace.commit_to(SIZE, size="8")
    base = Base(workspace.bundle(SIZE, size="12"), frozenset([commitment.id]))
    workspace.session = replace(workspace.session, base=base)
    assert workspace.deltas(SIZE, size="12") == ()
    assert len(workspace.deltas(SIZE, size="13")) == 1


def test_an_edited_command_keeps_the_earlier_version_running(workspace):
    workspace.commit_to(SIZE, size="8")
    edited = replace(SIZE, run="cat body/other")
    assert workspace.deltas(edited, size="8", other="1") == ()
    (delta,) = workspace.deltas(edited, size="11", other="1")
    assert delta.kept
    assert "kept version, which runs `cat body/size`" in delta.detail


def test_a_kill_takes_only_the_failing_versions_or_else_the_kept_ones(workspace):
    first = workspace.commit_to(SIZE, size="8")
    second = workspace.commit_to(replace(SIZE, run="cat body/second"), second="8")
    current = replace(SIZE, run="cat body/third")
    workspace.commit_to(current, third="8")
    assert workspace.killed(current, size="8", second="11", third="8") == [second]
    assert workspace.killed(current, size="8", second="8", third="8") == [first, second]


def test_a_kill_for_a_loosened_limit_leaves_a_passing_kept_version_alive(workspace):
    workspace.commit_to(replace(SIZE, run="cat body/old"), old="8")
    workspace.commit_to(SIZE, size="8")
    assert workspace.killed(replace(SIZE, at_most=20), size="15", old="8") == []


def test_an_old_finding_may_move_but_a_new_one_needs_a_kill(workspace):
    commitment = workspace.commit_to(LINT, a_py="import os\n", report=UNUSED)
    moved = UNUSED.replace(":1:1", ":2:1")
    assert workspace.deltas(LINT, a_py="\nimport os\n", report=moved) == ()
    worse = {
        "a_py": "import os\nimport re\n",
        "report": f"{UNUSED}\nbody/a.py:2:1: F401 `re` is unused",
    }
    (delta,) = workspace.deltas(LINT, **worse)
    assert "1 new finding" in delta.detail
    assert "`re` is unused" in delta.detail
    assert workspace.killed(LINT, **worse) == [commitment]


def test_a_comment_that_silences_the_linter_is_a_new_finding(workspace):
    workspace.commit_to(LINT, a_py="import os\n", report=UNUSED)
    (added,) = workspace.version(LINT, a_py="import os  # noqa: F401\n", report="").added
    assert (added.line, added.rule) == (1, "silences a check")


def test_findings_tighten_only_when_one_was_fixed(workspace):
    workspace.commit_to(LINT, a_py="import os\n", report=UNUSED)
    assert workspace.version(LINT, a_py="", report="").step() == Step("lint", 1, 0)
    unchanged = workspace.version(LINT, a_py="import os\n", report=UNUSED)
    assert unchanged.step() == Step("lint", 1, 1, "none was fixed")


@pytest.mark.parametrize(
    ("printed", "limit", "why_not"),
    [("7", 7, ""), ("10", 10, "it did not improve"), ("7|6", 10, "it gave 7 and then otherwise")],
)
def test_a_limit_tightens_only_to_a_better_number_that_repeats(workspace, printed, limit, why_not):
    workspace.commit_to(SIZE, size="10")
    step = workspace.version(SIZE, size=printed).step()
    assert (step.after, step.why_not.partition(";")[0]) == (limit, why_not)


@pytest.mark.parametrize(
    ("before", "after", "fails"),
    [
        pytest.param("8|9", "12|13", True, id="always slower"),
        pytest.param("8", "30|8|8|8|8|8|8|8|8", False, id="one slow run"),
        pytest.param("8", "12|12|12|12|1|12|12|12|12", True, id="one fast run hides nothing"),
        pytest.param("12|14", "13|11", False, id="the machine slows both"),
    ],
)
def test_a_noisy_bound_fails_only_if_it_is_clearly_worse(workspace, before, after, fails):
    workspace.commit_to(TIME, time=before)
    assert bool(workspace.deltas(TIME, time=after)) == fails


def test_a_noisy_comparison_stops_as_soon_as_it_cannot_be_won(workspace):
    workspace.commit_to(TIME, time="14")
    assert not workspace.version(TIME, time="12").is_past_limit
    before = workspace.bundle(TIME, time="14").body["time"].id
    assert max(attempt for file, attempt in workspace.runs if file == before) == 4


def test_a_noisy_limit_tightens_to_the_second_worst_run(workspace):
    workspace.commit_to(TIME, time="9|10")
    assert workspace.version(TIME, time="4|4|8|4|5|4|4|4|4").step() == Step("time", 10, 5)
    assert workspace.version(TIME, time="9|10|9").step().after == 10


def settings_of(run, files):
    bound = Bound("b", run, at_most=0)
    contents = {path: text.encode() for path, text in files.items()}
    return with_settings(bound, Bundle("python", "a:main"), contents)


def test_only_a_tools_own_section_of_a_shared_file_makes_a_new_version():
    def version(text):
        return settings_of("ruff check", {"pyproject.toml": text}).version

    strict = "[tool.ruff]\nline-length = 80\n"
    assert version(strict) == version(f"[project]\nname = 'x'\n{strict}")
    assert version(strict) != version(strict.replace("80", "200"))


def test_a_settings_file_brings_in_the_one_that_it_extends():
    files = {"ruff.toml": 'extend = "ci/base.toml"', "ci/base.toml": "", "a.py": ""}
    assert sorted(settings_of("ruff check", files).settings) == ["ci/base.toml", "ruff.toml"]


def test_a_tool_is_found_through_a_script_or_a_recipe():
    assert settings_of("sh lint.sh", {"lint.sh": "mypy ."}).checkers == ["mypy"]
    makefile = {"Makefile": "lint:\n\truff check\ntypes:\n\tmypy .\n"}
    assert settings_of("make lint", makefile).checkers == ["make", "ruff"]


def test_an_earlier_version_gets_its_own_settings_and_todays_source():
    earlier = replace(LINT, pins=["ruff.toml"])
    old, new = File("old"), File("new")
    then = {"ruff.toml": old, "a.py": old}
    now = {"ruff.toml": new, "sub/ruff.toml": new, "a.py": new}
    assert with_earlier_settings(earlier, then, now) == {"ruff.toml": old, "a.py": new}


def test_a_bundles_files_lie_in_their_two_folders():
    bundle = Bundle("python", "a:main", body={"a.py": File("1")}, derive={"b.py": File("2")})
    assert files_of(bundle) == {"body/a.py": File("1"), "derive/b.py": File("2")}


def test_settings_files_are_wanted_only_by_a_project_with_bounds():
    assert patterns_read_by([]) == []
    assert {"ruff.toml", "/src", "*.cfg"} <= set(patterns_read_by([("ruff check src", ["*.cfg"])]))


def test_a_command_is_split_into_steps_without_their_prefixes():
    run = "CI=1 ruff check 'a b' | wc -l && \\\n time mypy"
    assert steps_of(run) == [["ruff", "check", "a b"], ["wc", "-l"], ["mypy"]]


def test_only_paths_inside_the_project_are_found_in_a_command():
    assert list(paths_in("/bin/wc ./src/a.py ../b /etc/c -l --x=d")) == ["src/a.py", "d"]


def test_scripts_and_settings_are_told_from_the_files_that_are_measured():
    own = set(own_paths_in("ruff check --config=ci/ruff.toml src; python -m tools.count lib"))
    assert {"ci/ruff.toml", "tools/count.py"} <= own
    assert own.isdisjoint(["src", "lib"])


def test_a_tool_that_is_not_known_is_skipped():
    (mypy,) = checkers_of(["mypy", "not-invented-yet"])
    assert "mypy.ini" in mypy.files
