"""Our own formats: what is written reads back exactly, and damaged bytes are refused."""

import json
from contextlib import suppress

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from physics.core.documents.yaml12 import read_one
from physics.core.encoding import MAX_DEPTH, decode, encode
from physics.core.errors import Damage, Refusal
from physics.core.ids import hash_bytes
from physics.core.state import Entry, Kind
from physics.core.storage import ledger_files, packs, pages

AWKWARD = [*" \t\n\r\"'\\#:-|>?{[,&*!%a1\0\x85\xa0\u2028\ufeff\U0001f600", "\ud83d", "\ude00"]
LOOKALIKES = ["no", "on", "y", "null", "~", "2026-01-02", "010", "1e3", "1:30", "<<", "=", "---\n"]
lines_of_text = st.lists(st.sampled_from(AWKWARD), max_size=8).map("".join)
texts = (
    st.text(max_size=8)
    | lines_of_text
    | lines_of_text.map("a{}\n".format)
    | st.sampled_from([*LOOKALIKES, "long " * 30, "k" * 1100, "é" * 600])
)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | texts
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=4),
    max_leaves=12,
)
setups = st.dictionaries(texts, values, max_size=3)
identities = st.binary(min_size=32, max_size=32).map(bytes.hex)
HEADER = {"command": "land", "time": "", "seat": "", "parents": []}


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


def exactly(value):
    """Unlike `==`, this tells 1 from 1.0 and True, 0.0 from -0.0, and finds NaN equal to itself."""
    if isinstance(value, dict):
        return {key: exactly(item) for key, item in value.items()}
    if isinstance(value, list):
        return [exactly(item) for item in value]
    return type(value), value.hex() if isinstance(value, float) else value


@st.composite
def damaged(draw, data):
    """The bytes with a stretch replaced, cut out or put in."""
    start = draw(st.integers(0, len(data)))
    end = draw(st.integers(start, min(start + 4, len(data))) | st.just(len(data)))
    return data[:start] + draw(st.binary(max_size=4)) + data[end:]


def ledger_file_of(item):
    entry = Entry(Kind.RESIDUE, {"residue": "a" * 64, "item": {"kind": "failing", "setup": item}})
    return ledger_files.write(HEADER, [entry])


@pytest.mark.slow
@given(values)
@example("\ud83d" + "\ude00")
def test_encoding_is_exact_and_one_line(value):
    data = encode(value)
    assert exactly(decode(data)) == exactly(value)
    assert not set(data) & set(b"\t\r\n")


@pytest.mark.slow
@settings(max_examples=300)
@given(setups)
@example({"a": "\ud83d" + "\ude00", "b": "\U0001f600"})
@example({"a": ["x\n\ty\n \n", {"k" * 1100: ["long " * 30]}]})
@example(nested(MAX_DEPTH))
def test_a_page_reads_back_to_the_very_setup(setup):
    text = pages.render({"setup": setup}).decode()
    assert exactly(read_one(text, "page").value) == exactly({"setup": setup})
    assert exactly(yaml.safe_load(text)) == exactly({"setup": setup})


@given(values)
@example("\\" + "\ud83d" + "\ude00" + "\ud83d")
def test_a_ledger_file_reads_back_exactly(value):
    (entry,) = ledger_files.read(*ledger_file_of(value)).entries
    assert exactly(entry["item"]["setup"]) == exactly(value)


def test_an_integer_of_any_size_survives_every_format():
    value = {"n": -(10**5000)}
    assert decode(encode(value)) == value
    assert read_one(pages.render(value).decode(), "page").value == value
    assert ledger_files.read(*ledger_file_of(value)).entries[0]["item"]["setup"] == value


@given(st.binary(max_size=20) | damaged(b'{"a":[1,2.5,"x",null]}'))
@example(b"[" * 100_000)
@example(b"[" + b"1" * 5000 + b"," + b"[" * 100_000)
def test_decode_gives_a_value_or_a_value_error(data):
    with suppress(ValueError):
        value = decode(data)
        assert exactly(json.loads(data.decode("utf-8", "surrogatepass"))) == exactly(value)


@given(st.lists(values.map(encode), min_size=1, max_size=4), st.data())
def test_a_pack_reads_back_and_damage_is_a_value_error(lines, data):
    pack = packs.pack(lines)
    assert packs.unpack(pack) == lines
    with pytest.raises(ValueError):
        packs.unpack(pack[: data.draw(st.integers(0, len(pack) - 1))])
    with pytest.raises(ValueError):
        packs.unpack(pack + data.draw(st.binary(min_size=1, max_size=4)))
    with suppress(ValueError):  # a change inside is for the pack's hash to catch
        assert all(b"\n" not in line for line in packs.unpack(data.draw(damaged(pack))))


def test_a_pack_that_claims_to_be_huge_is_refused_unread():
    frame_header = b"\x28\xb5\x2f\xfd\xe0" + (packs.MAX_PACK_BYTES + 1).to_bytes(8, "little")
    with pytest.raises(ValueError, match="too large"):
        packs.unpack(frame_header + b"\x01\0\0")


@given(st.dictionaries(identities | identities.map(lambda key: key[3:] + "400"), identities))
def test_a_table_reads_back_and_a_new_row_changes_one_chunk(rows):
    chunks = list(packs.chunks(rows))
    assert [row for chunk in chunks for row in packs.rows_of(chunk)] == sorted(rows.items())
    assert len(set(packs.chunks({**rows, "7" * 64: "e" * 64})) - set(chunks)) == 1


@given(damaged(bytes(range(128))))
def test_a_damaged_chunk_gives_all_its_bytes_as_rows_or_a_value_error(chunk):
    with suppress(ValueError):
        assert "".join(key + value for key, value in packs.rows_of(chunk)) == chunk.hex()


@given(st.data())
def test_a_damaged_ledger_file_is_damage_even_under_its_new_name(data):
    identity, whole = ledger_file_of({"xs": [1]})
    changed = data.draw(damaged(whole).filter(whole.__ne__))
    with pytest.raises(Damage, match="has changed"):
        ledger_files.read(identity, changed)
    with suppress(Refusal):
        record = ledger_files.read(hash_bytes("ledger", changed), changed)
        assert all(isinstance(entry["item"]["kind"], str) for entry in record.entries)


@given(st.sampled_from(sorted(ledger_files.SHAPES)), setups | values)
def test_a_line_that_is_no_entry_is_damage(kind, junk):
    line = {**junk, "kind": kind} if isinstance(junk, dict) else junk
    data = ledger_files.write(HEADER, [])[1] + encode(line) + b"\n"
    with pytest.raises(Damage, match="line 2"):
        ledger_files.read(hash_bytes("ledger", data), data)
