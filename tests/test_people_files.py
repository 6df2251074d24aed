"""Files that people write: the right values, or a refusal with file and line."""

import json
import os

import pytest
import yaml
from project import ASCENDING, SAME_ITEMS

from physics import Change
from physics.bundles.setups.files import read_setups
from physics.core.encoding import MAX_DEPTH, decode, encode
from physics.core.errors import Refusal

ROWS = [{"name": "Zoë, 😀", "xs": [3, 1], "ok": True}, {"name": "no", "xs": [], "ok": False}]
FILES = {
    "a.jsonl": "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS),
    "a.json": json.dumps(ROWS, indent=2),
    "a.yaml": yaml.safe_dump(ROWS),
    "documents.yml": yaml.safe_dump_all(ROWS, allow_unicode=True),
    "json.yaml": json.dumps(ROWS),
    "a.csv": 'name,xs,ok\n"Zoë, 😀","[3, 1]",true\nno,[],false\n',
    "excel.CSV": "sep=;\nname;xs;ok;\nZoë, 😀;[3, 1];TRUE;\n;;;\nno;[];FALSE;",
    "typed.csv": 'name, xs, ok\n"Zoë, 😀", "[3, 1]", true\nno  , [], false\n',
    "a.tsv": "name\txs\tok\nZoë, 😀\t[3, 1]\ttrue\nno\t[]\tfalse\n",
}
SAVED = {
    "plain": lambda text: text,
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "blank lines": lambda text: text.replace("\n", "\n\n") + "\n \n",
}
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
DEEP = '{"a": ' + "[" * 10_000 + "]" * 10_000 + "}"


@pytest.fixture
def read(tmp_path):
    def read(name, text):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return [decode(setup) for setup in read_setups(tmp_path / name)]

    return read


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_setups(read, name, saved):
    assert encode(read(name, SAVED[saved](FILES[name]))) == encode(ROWS)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.jsonl", '{"a": 1}\n\n{"a": \n{"a": 3}\n{"a": 4}\n', "a.jsonl:3: this is not JSON"),
        ("a.jsonl", '{"a": 1}\n{"a": 1, "a": 2}\n', "a.jsonl:2: the key 'a' is there twice"),
        ("a.jsonl", '{"a": 1}\n[1]\n', "a.jsonl:2: a setup is a mapping"),
        ("a.jsonl", "\n", "holds no setup"),
        ("a.jsonl", '{"a": 1}\n{"a": "é"}'.encode("latin-1"), "a.jsonl:2: this is not UTF-8"),
        ("a.json", '[\n{"a": 1},\n7\n]', "a.json:3: a setup is a mapping"),
        ("a.json", DEEP, f"{MAX_DEPTH} levels"),
        ("a.yaml", DEEP, f"limit of {MAX_DEPTH} levels"),
        ("a.csv", f"a\n[]\n{'[' * 10_000}\n", "a.csv:3: "),
        ("a.yaml", BOMB, "aliases expand past the limit of 10,000,000"),
        ("a.yaml", "a: &loop [*loop]\n", "a.yaml:1: .* names no finished anchor"),
        ("a.yaml", "- a: 1\n  a: 2\n", "a.yaml:2: the key 'a' is already on line 1"),
        ("a.yaml", "- a: 1\n- 2: b\n", "a.yaml:2: the key 2 is not text"),
        ("a.yaml", "a: !!set {b}\n", "a.yaml:1: the tag"),
        ("a.yaml", "a:\n\tb: 1\n", "a.yaml:2: this is not YAML"),
        ("a.csv", "a,b\n1,2\n3\n", "a.csv:3: this row has 1 cells"),
        ("a.csv", "who,n\nAnn,1.1\nBo,2.2\nTotal,3.3\n", "a.csv:4: .* the totals"),
        ("a.csv", "```csv\na\n1\n```\n", "a.csv:1: .* Markdown fence"),
        ("a.jsonl", '\n```\n{"a": 1}\n```\n', "a.jsonl:2: .* Markdown fence"),
        ("a.yaml", "- a: 1\n  b:\u00a02\n  c: 3\n", "a.yaml:2: .* no-break"),
        ("a.csv", "a,a\n1,2\n", "a.csv:1: the header has"),
        ("a.csv", 'a,b\n1,"2\n3,4\n', "a.csv:2: this is not CSV"),
        ("a.csv", "a\n1\n2\nn/a\n", "a.csv:4: 'n/a' in the column 'a' is not JSON"),
        ("a.csv", "a;b\n1,5;x\n2.5;y\n", "a.csv:2: '1,5' in the column 'a' is not a number"),
        ("a.csv", "a;b\n7;x\n1,500;y\n", "a.csv:3: .* could be a fraction or thousands"),
        ("a.csv", 'a,b\n"1,5",x\n', "a.csv:2: '1,5' in the column 'a' is not a number"),
        ("a.csv", "My cases\n\na;b\n1;2\n3;4\n5\n", "a.csv:6: this row has 1 cells"),
        ("a.csv", "name\nSmith,Jo\nDoe,Al\n", "a.csv:1: .* a title above line 2"),
        ("a.csv", "tags\nred;blue\ngreen;pink\n", "a.csv:1: .* a title above line 2"),
        ("a.csv", "what they say\nWell, no\nOh, yes\n", "a.csv:1: .* a title above line 2"),
        ("a.csv", "a,b\nx,y,z\np,q,r\n", "a.csv:1: .* a title above line 2"),
        ("a.csv", "a,b\n\nnone,x\n1,y\n", "a.csv:1: .* a title above line 3"),
        ("a.csv", "a,\nx,y\np,q\n", "a.csv:1: .* a title above line 2"),
        ("a.csv", "Our people\n\nname\nAnn\nBo\n", "a.csv:1: .* a title above line 3"),
        ("a.csv", "a,b\n1,2,3\n4,5,6\n", "a.csv:2: this row has 3 cells"),
        ("a.csv", ",a\n0,x\n1,y\n", "a.csv:1: the header has"),
        ("a.csv", "a,b\nx,y\n\nc,d,e\n1,2,3\n4,5,6\n", "a.csv:4: this row has 3 cells"),
        ("a.csv", "a;b\n12.000;x\n", "a.csv:2: .* could be a fraction or thousands"),
        ("a.csv", 'a\n3\n"12,000"\n', "a.csv:3: '12,000'"),
        ("a.csv", "a\n$5\n$-2.25\n", "a.csv:2: .* is not a number"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_file_is_refused_with_its_line(read, name, text, message):
    with pytest.raises(Refusal, match=message):
        read(name, text)


def test_yaml_is_read_as_version_1_2(read):
    (setup,) = read("a.yaml", "on: [no, on, 2026-01-02, 010, 0o10, 1e3, 1:30, 1_000, ~, True, '1']")
    expected = ["no", "on", "2026-01-02", 10, 8, 1000.0, "1:30", "1_000", None, True, "1"]
    assert encode(setup) == encode({"on": expected})


def test_a_csv_column_is_text_where_it_must_be(read):
    text = "zip,n:text,word,size\n02134,1,  padded ,\n90210,2.50,7,3\n"
    assert read("a.csv", text) == [
        {"zip": "02134", "n": "1", "word": "  padded ", "size": None},
        {"zip": "90210", "n": "2.50", "word": "7", "size": 3},
    ]


@pytest.mark.parametrize(
    "above",
    [
        "Cases\n",
        "Cases, as of March; all\n\n",
        "Cases of March||\n||\n",
        '"Cases,\nof March"||\nBy Ann||\n',
        "\n|Cases|\nExported|2026-03-01\n\n",
        '||\n""\n \n',
    ],
)
@pytest.mark.parametrize(
    ("delimiter", "table"),
    [(",", "a.csv"), (",", "typed.csv"), ("\t", "a.tsv"), (";", "excel.CSV")],
)
def test_what_is_above_the_header_is_passed_over(read, above, delimiter, table):
    text = above.replace("|", delimiter) + FILES[table].removeprefix("sep=;\n")
    assert encode(read(table, text)) == encode(ROWS)


@pytest.mark.parametrize(
    ("text", "setups"),
    [
        ("Our tickets\ntext;label\nHi, you;greet\n", [{"text": "Hi, you", "label": "greet"}]),
        ("Tickets\n\ntext,label\nHi,greet\n", [{"text": "Hi", "label": "greet"}]),
        ("Sizes, in cm\na;b\n1,5;2\n2,5;3\n", [{"a": 1.5, "b": 2}, {"a": 2.5, "b": 3}]),
        ("Made,2026-03-01\n\na,b\n1,2\n", [{"a": 1, "b": 2}]),
        ("Lists\n\nxs\n[1]\n[]\n", [{"xs": [1]}, {"xs": []}]),
        ("name\n\nAnn\nBo\n", [{"name": "Ann"}, {"name": "Bo"}]),
        ("code\na;b\nc\nd\n", [{"code": "a;b"}, {"code": "c"}, {"code": "d"}]),
        ("sep=,\ntags\nred;blue\nred;pink\n", [{"tags": "red;blue"}, {"tags": "red;pink"}]),
    ],
)
def test_a_title_is_told_from_a_header(read, text, setups):
    assert encode(read("a.csv", text)) == encode(setups)


def test_between_semicolons_a_comma_can_start_a_fraction(read):
    cells = ["1,5", "-0,250", "7", "1,500", "12.000", "1.234,5", "1\u00a0234,5", "2,5E-03", ""]
    rows = read("a.csv", "n;same:text\n" + "".join(f"{cell};{cell or '-'}\n" for cell in cells))
    numbers = [1.5, -0.25, 7, 1.5, 12000, 1234.5, 1234.5, 0.0025, None]
    assert encode([row["n"] for row in rows]) == encode(numbers)
    assert rows[0]["same"] == "1,5"


def test_an_integer_of_any_size_is_read(read):
    assert read("a.jsonl", f'{{"n": 1{"0" * 5000}}}') == [{"n": 10**5000}]


def test_a_bad_row_mints_nothing(sorting):
    stored = sorting.stored()
    result = sorting.run("mint", "--setups", sorting.write("a.jsonl", '{"xs": [5]}\n{"xs": [6}\n'))
    assert (result.returncode, sorting.stored()) == (2, stored)
    assert "a.jsonl:2" in result.stderr


def test_a_scenario_is_its_setup_and_not_its_row(sorting):
    first = sorting.mint(sorting.write("a.jsonl", '{"xs": [5], "k": 1}\n{"k": 1, "xs": [5]}\n'))
    second = sorting.mint(sorting.write("b.csv", "xs,k\n[6],1\n[5],1\n"))
    assert (len(first.minted), len(second.minted), second.known) == (1, 1, 1)


def test_a_scenario_file_shows_the_setup_that_was_minted(sorting):
    setup = {"xs": [1e3], "no": ["no", "2026-01-02", "010", "1e3", "1:30"]}
    (scenario,) = sorting.mint([setup]).minted
    page = yaml.safe_load((sorting.root / f"scenarios/{scenario}.yaml").read_bytes())
    assert encode(page) == encode({"setup": setup})


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("claims.yaml", ASCENDING.replace("holds", "hold"), ":3: unknown key 'hold'.\n.*'holds'"),
        ("claims.yaml", f"{ASCENDING}  holds: 'True'\n", ":4: the key 'holds' is already"),
        ("claims.yaml", f"{ASCENDING}  watches: {{tags: a}}\n", ":4: unknown key 'tags'"),
        ("claims.yaml", ASCENDING + ASCENDING, ":4: claim 'ascending' is already"),
        ("claims.yaml", f"{ASCENDING}---\n{SAME_ITEMS}", ":5: a second document"),
        ("claims.yaml", "- id: a\n  says: A.\n  holds:\n", ":1: `holds` is empty"),
        ("claims.yaml", "- id: a\n  says: A.\n", ":1: a claim needs one of"),
        ("claims.yaml", BOMB, ":.*limit"),
        ("claims.yml", ASCENDING, " would never be read"),
        ("bundle.yaml", "carrier: python\nentry: a:b\nentry: c:d\n", ":3: the key 'entry'"),
        ("bundle.yaml", "carrier: python\nentry:\n", ":2: 'entry' is empty"),
        ("bundle.yaml", "carrier: python\nentry: a:b\nbudgets: {cpu: 1}\n", ":3: unknown key"),
        ("names.yaml", "acts: [a]\nvalue: [b]\n", ":2: unknown key 'value'"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_slip_in_a_bundle_is_refused_with_file_and_line(unclicked, name, text, message):
    unclicked.write(f"bundle/{name}", text)
    with pytest.raises(Refusal, match=f"bundle/{name}{message}"):
        unclicked.workspace.hatch()


@pytest.mark.parametrize("saved", SAVED)
def test_how_a_bundles_yaml_is_saved_changes_no_id(sorting, saved):
    before = sorting.workspace.hatch().id
    for page in (sorting.root / "bundle").glob("*.yaml"):
        page.write_bytes(SAVED[saved]("# a comment\n" + page.read_text()).encode())
    assert sorting.workspace.hatch().id == before


def test_a_huge_file_in_the_body_is_refused_unread(sorting):
    os.truncate(sorting.write("bundle/body/weights.bin", b""), 5 << 30)
    with pytest.raises(Refusal, match=r"weights\.bin is over the limit of 64 MB"):
        sorting.workspace.hatch()


@pytest.mark.parametrize("target", ["../../physics.yaml", "../../scenarios", "..", "."])
def test_a_symlink_out_of_the_bundle_or_round_a_loop_is_refused(sorting, target):
    (sorting.root / "bundle/body/link").symlink_to(target)
    with pytest.raises(Refusal, match="body/link is a symlink out of the bundle"):
        sorting.workspace.hatch()


@pytest.mark.parametrize(
    "patch",
    [
        "--- /dev/null\n+++ b/../x\n@@ -0,0 +1 @@\n+x\n",
        "--- /dev/null\n+++ b/body/../../x\n@@ -0,0 +1 @@\n+x\n",
        "diff --git a/body/sorter.py b/body/x\nrename from body/sorter.py\nrename to ../x\n",
        "diff --git a/body/x b/body/x\nnew file mode 120000\n--- /dev/null\n+++ b/body/x\n"
        "@@ -0,0 +1 @@\n+../../x\n\\ No newline at end of file\n",
    ],
    ids=["up", "down and up", "rename", "symlink"],
)
def test_a_patch_cannot_leave_the_bundle(sorting, patch):
    stored = sorting.stored()
    with pytest.raises(Refusal, match=r"out of the bundle|does not apply"):
        sorting.workspace.hatch(Change(patch=sorting.write("change.diff", patch)))
    assert sorting.stored() == stored


def test_a_row_that_is_only_called_total_is_a_setup(read):
    assert len(read("a.csv", "word,n\nsum,3\nmean,4\ntotal,5\n")) == 3


def test_a_setting_left_empty_is_refused(sorting):
    sorting.settings("redact:")
    with pytest.raises(Refusal, match="`redact` is empty"):
        sorting.workspace.hatch()


def test_prose_is_the_same_in_either_unicode_form(unclicked):
    ids = set()
    for word in ("caf\u00e9", "cafe\u0301"):
        unclicked.claims(f"- {{id: some, says: {word}, holds: out}}")
        ids.add(unclicked.workspace.hatch().id)
    assert len(ids) == 1
