"""The carrier alone, in this process: what it sends to each protocol, and makes of each answer."""

import json
import sys

import pytest
from endpoint import CutOff, Response, Server, deaf_socket, reply
from jsonschema import Draft202012Validator

from physics import Unknown
from physics.carriers.meter import meter
from physics.carriers.slot_prompt import SlotPromptCarrier
from physics.model.bundle import Bundle, Claim, Model, Names
from physics.model.trace import Event
from physics.run import run

KEY = "sk-test-0123456789abcdef"
NAMES = Names(
    acts={"refund": {"says": "pay", "slots": {"amount": {"type": "number"}}}, "deny": {}},
    values={"mood": {"type": ["calm", "angry"], "optional": True}},
)
GOOD = reply("deny", mood=None)
both = pytest.mark.parametrize("protocol", ["openai", "anthropic"])


@pytest.fixture
def server():
    with Server() as running:
        running.model = lambda request: GOOD
        yield running


def contact(server, protocol="openai", given=None, **model):
    url = model.pop("url", server.url if protocol == "openai" else server.root)
    claims = (Claim("kind", "Be kind.", {"holds": "'unspeakable' not in out"}),)
    settings = Model("tiny", url, protocol, **model)
    carrier = SlotPromptCarrier()
    runnable = carrier.compile(
        Bundle("slot-prompt", "prompt.md", names=NAMES, claims=claims, model=settings)
    )
    carrier.load(runnable, None)
    meter.clear()
    return run(runnable, given or {"order": 7}, carrier=carrier)


@both
def test_a_reply_becomes_events_and_is_kept_raw(server, protocol):
    raw = ' {"say": "Paid.", "values": {"mood": "calm"},\n"acts": [{"name": "refund", "slots": {"amount": 3}}]}'  # noqa: E501
    server.model = lambda request: raw
    trace = contact(server, protocol)
    assert trace.events == (
        Event("value", "mood", "calm"),
        Event("act", "refund", {"amount": 3}),
        Event("utterance", None, "Paid."),
    )
    assert [turn["raw"] for turn in trace.out] == [raw]
    assert meter == {"calls": 1, "input_tokens": 70, "output_tokens": 9}


@both
def test_the_request_has_prose_facts_and_schema_and_no_predicate(server, protocol):
    contact(server, protocol, temperature=0.5, max_tokens=77)
    (request,) = server.requests
    body = request.body
    assert (body["model"], body["temperature"], body["max_tokens"]) == ("tiny", 0.5, 77)
    assert "- Be kind.\n" in request.system
    assert "- refund (amount: number): pay\n" in request.system
    assert request.last == 'Facts: {"order": 7}\n'
    assert "unspeakable" not in json.dumps(body)

    is_openai = protocol == "openai"
    form = body["response_format"]["json_schema"] if is_openai else body["output_config"]["format"]
    assert list(form["schema"]["properties"]) == ["acts", "values", "say"]
    allows = Draft202012Validator(form["schema"]).is_valid
    assert allows(json.loads(GOOD))
    for wrong in (reply("dance", mood=None), reply("refund", mood=None), reply(mood="sad")):
        assert not allows(json.loads(wrong))


def test_extra_adds_and_removes_fields(server):
    contact(server, extra={"seed": 4, "response_format": None})
    assert server.requests[0].body.keys() == {"model", "messages", "max_tokens", "seed"}


@both
@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        ("", "is empty"),
        ("Sure! \ud83d\n", "is not JSON"),
        ('{"acts": [], "values": {"mood": NaN}, "say": ""}', "NaN"),
        ("[" * 5000, "is not JSON"),
        ("[]", "departs from the schema"),
        ('{"say": "Hello"}', "'acts' is a required property"),
        (reply("refund", mood=None), "'slots' is a required property"),
        (reply(mood="sad"), "$.values.mood"),
        (CutOff('{"acts": [{"na'), "was cut off"),
        (CutOff(GOOD), "was cut off"),
        (Response(200, b"<html>\xff"), "holds no text"),
        (Response(200, b'{"choices": []}'), "holds no text"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_reply_is_kept_byte_for_byte(server, protocol, answer, problem):
    server.model = lambda request: answer
    trace = contact(server, protocol)
    assert (trace.ending.kind, trace.events) == ("malformed", ())
    assert problem in trace.ending.detail
    kept = trace.out[0]["raw"]
    if isinstance(answer, Response):
        assert kept.encode(errors="surrogateescape") == answer.body
    else:
        assert kept == getattr(answer, "text", answer)


def test_what_has_no_name_is_left_for_diff_to_find(server):
    server.model = lambda request: reply("dance", mood=None, tempo=3)
    trace = contact(server)
    assert trace.ending.kind == "returned"
    assert [event.name for event in trace.events] == ["tempo", "dance", None]


@both
def test_one_503_is_retried(server, protocol):
    server.model = lambda request: Response(503) if len(server.requests) == 1 else GOOD
    assert contact(server, protocol).out[0]["raw"] == GOOD
    assert len(server.requests) == 2


@both
@pytest.mark.parametrize(("status", "tries"), [(429, 3), (500, 3), (401, 1), (404, 1)])
def test_a_refusal_is_unknown_after_bounded_tries(server, protocol, status, tries):
    server.model = lambda request: Response(status, b'{"error": "no, thanks"}')
    with pytest.raises(Unknown, match=f"answered {status} .*no, thanks"):
        contact(server, protocol, retries=2)
    assert len(server.requests) == tries


@both
def test_an_endpoint_that_is_down_is_unknown(server, protocol):
    with deaf_socket() as held, pytest.raises(Unknown, match="cannot be reached"):
        contact(server, protocol, url=f"http://127.0.0.1:{held.getsockname()[1]}", retries=0)


@both
def test_only_the_named_key_is_sent_and_no_redirect_is_followed(server, protocol, monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "SHOP_KEY"):
        monkeypatch.setenv(name, KEY)
    contact(server, protocol)
    contact(server, protocol, key="SHOP_KEY")
    assert [KEY in str(request.headers) for request in server.requests] == [False, True]

    with Server() as elsewhere:
        moved = {"location": elsewhere.root + server.requests[0].path}
        server.model = lambda request: Response(307, headers=moved)
        with pytest.raises(Unknown, match="answered 307"):
            contact(server, protocol, key="SHOP_KEY")
        assert not elsewhere.requests


@pytest.mark.parametrize("value", [None, "", "two\nlines"])
@pytest.mark.parametrize("setting", [{"key": "SHOP_VARIABLE"}, {"url": "$SHOP_VARIABLE"}])
def test_a_missing_variable_is_named_and_nothing_is_called(server, monkeypatch, setting, value):
    monkeypatch.delenv("SHOP_VARIABLE", raising=False)
    if value is not None:
        monkeypatch.setenv("SHOP_VARIABLE", value)
    with pytest.raises(Unknown, match="the variable SHOP_VARIABLE"):
        contact(server, **setting)
    assert not server.requests


def test_the_address_can_come_from_a_variable(server, monkeypatch):
    monkeypatch.setenv("SHOP_URL", server.url)
    assert contact(server, url="$SHOP_URL").out[0]["raw"] == GOOD


def test_a_missing_client_says_what_to_install(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(Unknown, match=r"openai is not installed.*\[models\]"):
        contact(server)
