"""When a stop hook sends an agent back and when it lets it stop, given a scripted check."""

import pytest

from physics.agents.hooks import stopping
from physics.agents.hooks.checks import Keep, Verdict
from physics.agents.hooks.committing import check_before_commit
from physics.agents.hooks.stopping import MOST_TIMES, answer_stop_hook
from physics.agents.loop.goals import ROUND_VARIABLE

RED = Verdict("test_total does not pass.")
SENT_BACK = {"decision": "block", "reason": RED.deltas}


class ScriptedCheck:
    """Stands in for a click. A test sets the fingerprint of the files, and the verdict on them."""

    def __init__(self, home):
        self.home = home
        self.files = "first"
        self.verdict = RED
        self.runs = 0
        self.kept = []

    def fingerprint(self):
        return self.files

    def watched(self):
        return []

    def run(self, message, keep):
        self.runs += 1
        self.kept.append(keep)
        return self.verdict

    def stop(self, *, was_sent_back=False, conversation="one", **payload):
        """End a turn of Claude, and return the hook's answer."""
        payload |= {"session_id": conversation, "stop_hook_active": was_sent_back}
        return answer_stop_hook("claude", payload, self.home)


@pytest.fixture
def check(tmp_path, monkeypatch):
    scripted = ScriptedCheck(tmp_path)
    monkeypatch.delenv(ROUND_VARIABLE, raising=False)
    monkeypatch.setattr(stopping, "check_for", lambda start, seat: scripted)
    return scripted


def test_an_agent_that_keeps_editing_is_sent_back_only_a_few_times_for_each_prompt(check):
    answers = []
    for attempt in range(MOST_TIMES + 1):
        check.files = f"attempt {attempt}"
        answers.append(check.stop(was_sent_back=attempt > 0))
    assert answers == [*[SENT_BACK] * MOST_TIMES, {"systemMessage": RED.deltas}]
    check.files = "after a new prompt"
    assert check.stop() == SENT_BACK


def test_an_agent_that_changes_nothing_may_stop_and_its_user_is_told_once(check):
    assert check.stop() == SENT_BACK
    assert "without fixing its deltas" in check.stop(was_sent_back=True)["systemMessage"]
    assert check.stop() == {}
    assert check.runs == 1


def test_each_conversation_is_counted_on_its_own(check):
    assert check.stop() == check.stop(conversation="two") == SENT_BACK


def test_an_agent_whose_count_is_lost_is_not_sent_back_again(check):
    assert check.stop(was_sent_back=True) == {"systemMessage": RED.deltas}


def test_green_files_are_checked_once_for_every_conversation(check):
    check.verdict = Verdict()
    assert check.stop() == check.stop(conversation="two") == {}
    assert check.runs == 1


def test_an_unknown_outcome_goes_to_the_user_and_is_never_remembered_as_green(check):
    check.verdict = Verdict(unknown="pytest is missing")
    assert check.stop() == {"systemMessage": "physics could not tell: pytest is missing"}
    assert check.stop(conversation="two") and check.runs == 2


def test_nothing_is_checked_after_an_aborted_turn_or_inside_a_loop(check, monkeypatch):
    assert check.stop(status="aborted") == {}
    monkeypatch.setenv(ROUND_VARIABLE, "1")
    assert (check.stop(), check_before_commit(check.home)) == ({}, Verdict())
    assert check.runs == 0


@pytest.mark.parametrize(
    ("agent", "payload", "answer"),
    [
        ("gemini", {"stop_hook_active": False}, {"decision": "deny", "reason": RED.deltas}),
        ("cursor", {"loop_count": 0}, {"followup_message": RED.deltas}),
        ("cursor", {"loop_count": 5}, {}),
    ],
)
def test_each_agent_is_answered_in_its_own_format(check, agent, payload, answer):
    assert answer_stop_hook(agent, payload, check.home) == answer


def task(kind, name="1", status="running"):
    return {"id": name, "type": kind, "status": status, "description": "Work"}


@pytest.mark.parametrize("kind", ["subagent", "workflow", "teammate", "a kind of the future"])
def test_the_check_waits_for_background_work_that_edits(check, kind):
    for _ in range(2):
        assert list(check.stop(background_tasks=[task(kind)])) == ["systemMessage"]
    assert check.runs == 0
    assert check.stop(background_tasks=[]) == SENT_BACK and check.kept == [Keep.ALL]


def test_the_check_does_not_wait_for_ever(check, monkeypatch):
    idle = [task("teammate")]
    assert check.stop(background_tasks=idle) != SENT_BACK
    monkeypatch.setattr(stopping, "MOST_WAIT_S", 0)
    assert check.stop(background_tasks=idle) == SENT_BACK and check.kept == [Keep.SHA]


def test_a_new_background_command_lets_an_agent_off_for_one_turn(check):
    assert check.stop(background_tasks=[task("shell")]) == {"systemMessage": RED.deltas}
    assert check.stop(background_tasks=[task("shell", "restarted")]) == SENT_BACK
    assert check.kept == [Keep.NOTHING, Keep.SHA]


@pytest.mark.parametrize("listed", [[task("subagent", status="completed")], None, 3, [None]])
def test_tasks_that_have_ended_or_cannot_be_read_hold_nothing_up(check, listed):
    assert check.stop(background_tasks=listed) == SENT_BACK and check.kept == [Keep.ALL]
