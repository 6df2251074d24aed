"""The carrier alone, in this process: what it sends to each protocol, and makes of each answer."""

import json
import sys
from typing import get_args

import pytest
from endpoint import CutOff, Response, Server, Stopped, deaf_socket, reply
from jsonschema import Draft202012Validator

from physics import Unknown
from physics.carriers.meter import meter
from physics.core.bundle import Bundle, Claim, Model, Names
from physics.core.trace import Event
from physics.run import run
from physics.talk.slot_prompt import SlotPromptCarrier
from physics.talk.slot_prompt.endpoints import token_limit_field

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


def contact(server, protocol="openai", given=None, names=NAMES, **model):
    url = model.pop("url", server.url if protocol == "openai" else server.root)
    claims = (Claim("kind", "Be kind.", {"holds": "'unspeakable' not in out"}),)
    settings = Model("tiny", url, protocol, **model)
    carrier = SlotPromptCarrier()
    runnable = carrier.compile(
        Bundle("slot-prompt", "prompt.md", names=names, claims=claims, model=settings)
    )
    carrier.load(runnable, None)
    meter.clear()
    return run(runnable, given or {"order": 7}, carrier=carrier)


@pytest.mark.slow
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


@pytest.mark.slow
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


def bad_request(message):
    return Response(400, json.dumps({"error": {"message": message}}).encode())


def without_temperature(request):
    refusal = bad_request("`temperature` is deprecated for this model.")
    return refusal if "temperature" in request.body else GOOD


@both
def test_a_temperature_of_zero_is_sent_until_it_is_refused(server, protocol):
    contact(server, protocol, temperature=0.0)
    server.model = without_temperature
    trace = contact(server, protocol, {"turns": ["Hello", "Again"]}, temperature=0.0)
    assert {turn["raw"] for turn in trace.out} == {GOOD}
    sent = [request.body.get("temperature") for request in server.requests]
    assert sent == [0, 0, *[None] * len(trace.out)]


@both
@pytest.mark.parametrize("chosen", [{"temperature": 0.7}, {"extra": {"temperature": 0}}])
def test_a_chosen_temperature_is_never_dropped(server, protocol, chosen):
    server.model = without_temperature
    with pytest.raises(Unknown, match=r"400 .*`temperature` is deprecated"):
        contact(server, protocol, **{"temperature": 0.0, **chosen})
    assert all("temperature" in request.body for request in server.requests)


@both
def test_another_bad_request_is_not_sent_again(server, protocol):
    server.model = lambda request: bad_request("No such model.")
    with pytest.raises(Unknown, match="No such model"):
        contact(server, protocol, temperature=0.0)
    assert len(server.requests) == 1


def ending_after(server, protocol, reason):
    server.model = lambda request: Stopped(GOOD, reason)
    try:
        trace = contact(server, protocol)
    except Unknown:
        return "unknown"
    assert bool(trace.events) == (trace.ending.kind == "returned")
    return trace.ending.kind


def test_only_a_reason_that_means_finished_is_finished(server):
    from anthropic.types.beta import BetaStopReason
    from openai.types.chat.chat_completion import Choice

    odd = ["a_new_reason", 7, ["stop"]]
    local = ["eos", "eos_token", "", None]
    listed = get_args(Choice.model_fields["finish_reason"].annotation)
    for protocol, reasons, finished, unknown in (
        ("anthropic", get_args(BetaStopReason), ["end_turn", "stop_sequence"], ["server_timeout"]),
        ("openai", [*listed, *local, "abort"], ["stop", *local], ["abort"]),
    ):
        endings = [(reason, ending_after(server, protocol, reason)) for reason in [*reasons, *odd]]
        assert [reason for reason, kind in endings if kind == "returned"] == finished
        assert [reason for reason, kind in endings if kind == "unknown"] == unknown


def test_every_region_of_openai_gets_the_newer_name_of_the_limit():
    for host in ("api", "eu.api", "mtls-us.api", "JP.API"):
        assert token_limit_field(f"https://{host}.openai.com:443/v1") == "max_completion_tokens"
    for host in ("localhost", "notapi.openai.com", "api.openai.com.example"):
        assert token_limit_field(f"https://{host}/v1") == "max_tokens"


def test_so_does_any_server_that_asks_for_it(server):
    refusal = bad_request("'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    server.model = lambda request: refusal if "max_tokens" in request.body else GOOD
    assert contact(server, max_tokens=77).out[0]["raw"] == GOOD
    assert server.requests[-1].body["max_completion_tokens"] == 77


MANY = Names(
    acts={f"act{n}": {"slots": {"why": {"type": "text", "optional": True}}} for n in range(30)},
    values={
        **{f"any{n}": {} for n in range(30)},
        **{f"some{n}": {"type": "integer", "optional": True} for n in range(30)},
        "items": {"type": "boolean"},
    },
)


def reply_of_many(nothing, whys, **values):
    acts = [{"name": f"act{n}", "slots": {"why": why}} for n, why in enumerate(whys)]
    values = {**dict.fromkeys(MANY.values, nothing), "items": True, **values}
    return json.dumps({"acts": acts, "values": values, "say": "Done."})


PLAIN = reply_of_many(None, ["7", None], any0="3", any1=3, any2=False, any3="as is", some0=0)
LISTED = reply_of_many(
    [], [["7"], []], any0=['"3"'], any1=["3"], any2=["false"], any3=["as is"], some0=[0]
)


def test_many_optional_values_keep_within_anthropics_limits_and_give_the_same_events(server):
    server.model = lambda request: PLAIN
    wanted = contact(server, "openai", names=MANY).events
    assert len(wanted) == 9
    assert json.dumps(server.requests[0].body).count("anyOf") > 16
    assert contact(server, "anthropic", names=MANY).events == wanted

    server.model = lambda request: LISTED
    assert repr(contact(server, "anthropic", names=MANY).events) == repr(wanted)
    schema = server.requests[-1].body["output_config"]["format"]["schema"]
    Draft202012Validator(schema).validate(json.loads(LISTED))
    assert json.dumps(schema).count("anyOf") == 1
    assert set(schema["properties"]["values"]["required"]) == set(MANY.values)

    for wrong in ({"some0": [1, 2]}, {"some0": ["1"]}, {"any0": ["1", "2"]}, {"items": []}):
        server.model = lambda request, wrong=wrong: reply_of_many([], [], **wrong)
        assert contact(server, "anthropic", names=MANY).ending.kind == "malformed"


@pytest.mark.slow
def test_a_schema_that_anthropic_cannot_compile_goes_in_the_prompt_and_still_binds(server):
    refusal = bad_request("The compiled grammar is too large, which would cause issues.")
    for text, ending in ((f"```json\n{GOOD}\n```", "returned"), (reply(mood="sad"), "malformed")):
        server.model = lambda r, text=text: refusal if "output_config" in r.body else text
        trace = contact(server, "anthropic")
        assert (trace.ending.kind, trace.out[0]["raw"]) == (ending, text)
        assert '"enum": ["calm", "angry"]' in server.requests[-1].system


def test_anthropic_may_change_the_capitals_of_a_choice(server):
    server.model = lambda request: reply("Deny", "Dance", mood="Calm", say="Calm")
    assert [(event.name, event.value) for event in contact(server, "anthropic").events] == [
        ("mood", "calm"),
        ("deny", {}),
        ("Dance", {}),
        (None, "Calm"),
    ]
