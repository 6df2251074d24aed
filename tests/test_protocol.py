"""A worker runs a bundle's code, so the readers of what it writes must survive any bytes."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from physics.core.encoding import encode
from physics.core.trace import End, Ending, Event, Trace
from physics.execution import protocol
from physics.execution.serve import encode_note

scalars = st.sampled_from([None, True, 0, 2**70, float("nan"), "", "a\n\udc00", "raised", "act"])
keys = st.sampled_from(["kind", "name", "value", "blob", "types", "detail"])
mappings = st.dictionaries(keys, scalars, max_size=3)
values = scalars | mappings | st.lists(scalars | mappings, max_size=2)
events = st.builds(Event, st.sampled_from(["act", "value"]), keys, values)
endings = st.builds(Ending, st.sampled_from([end.value for end in End]), keys)
traces = st.builds(Trace, st.lists(events, max_size=2).map(tuple), values, endings)
traces |= st.builds(Trace, out=values)
answers = st.lists(st.tuples(st.binary(max_size=9), traces.map(Trace.encode)), max_size=3)


def spool_of(pairs):
    return b"".join(encode_note(protocol.BLOB, blob) + answer + b"\n" for blob, answer in pairs)


@st.composite
def damaged(draw, whole):
    data = draw(whole)
    start = draw(st.integers(0, len(data)))
    noise = draw(st.binary(max_size=4) | st.sampled_from([b"\n", b"\n!", b'"', b"[", b"null"]))
    return data[:start] + noise + data[start + draw(st.integers(0, 12)) :]


def assert_usable(trace):
    assert trace.ending.kind in list(End) and str(trace.ending)
    assert Trace.decode(trace.encode()).encode() == trace.encode()
    assert len(trace.values) + len(trace.acts) + len(trace.utterances) <= len(trace.events)


@given(answers, st.integers(0, 400))
def test_a_spool_cut_anywhere_gives_the_answers_before_the_cut(pairs, cut):
    reply = protocol.read_spool(spool_of(pairs)[:cut])
    whole = [pair for n, pair in enumerate(pairs) if len(spool_of(pairs[: n + 1])) <= cut]
    assert [(reply.notes[n].blobs[0], a) for n, a in enumerate(reply.answers)] == whole


@given(damaged(answers.map(spool_of)))
def test_a_damaged_spool_is_refused_or_gives_only_its_own_lines(data):
    with suppress(ValueError):
        reply = protocol.read_spool(data)
        assert reply.answers == [line for line in data.split(b"\n")[:-1] if line[:1] != b"!"]
        assert all(position <= len(reply.answers) for position in reply.notes)


@given(damaged(st.builds(protocol.encode_ack, st.integers(0, 1000), st.floats(0, 1000))))
def test_a_damaged_ring_is_refused_or_gives_sane_numbers(data):
    with suppress(ValueError):
        answered, cpu_s = protocol.decode_ack(data)
        assert 0 <= answered < 1e9 and 0 <= cpu_s <= 1e9


@given(damaged(traces.map(Trace.encode)))
def test_a_damaged_trace_is_still_a_trace(data):
    assert_usable(Trace.decode(data))


@given(traces, st.sampled_from(["events", "ending"]), values)
def test_json_of_the_wrong_shape_is_still_a_trace(trace, key, value):
    assert_usable(Trace.decode(encode({**trace.to_json(), key: value})))


@pytest.mark.parametrize("data", [b"", b"[" * 100_000, b"\xff", b'{"out":1}'], ids=len)
def test_nonsense_is_garbled(data):
    assert Trace.decode(data).ending.kind == End.GARBLED
