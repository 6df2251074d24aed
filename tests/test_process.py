"""The process carrier, with bodies in C, JavaScript and the shell."""

import base64
import shutil

import psutil
import pytest
from project import ASCENDING, SAME_ITEMS, SETUPS, Project, citations

from physics import Refusal, Setups, Workspace

C_SORTER = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int ascending(const void *a, const void *b) { return *(long *)a < *(long *)b ? -1 : 1; }

int main(void) {
    char line[4096];
    while (fgets(line, sizeof line, stdin)) {
        long xs[100];
        int n = 0;
        for (char *at = strchr(line, '[') + 1; *at != ']'; at += *at == ',')
            xs[n++] = strtol(at, &at, 10);
        qsort(xs, n, sizeof *xs, ascending);
        /* FAULT */
        printf("{\"out\": [");
        for (int i = 0; i < n; i++) printf(i ? ",%ld" : "%ld", xs[i]);
        puts("]}");
        fflush(stdout);
    }
}
"""
NODE_SORTER = """
const send = (message) => console.log(JSON.stringify(message));
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { xs } = JSON.parse(line).given;
  /* FAULT */
  send({ out: xs.sort((a, b) => a - b) });
});
"""
needs_cc = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")


class Program(Project):
    def set_up(self, settings):
        self.write("bundle/bundle.yaml", f"carrier: process\n{settings}\n")
        if not (self.root / "physics.yaml").exists():
            self.claims(ASCENDING, SAME_ITEMS)
            Workspace.init(self.root)
            self.mint(SETUPS)

    def in_c(self, fault="", more=""):
        self.write("bundle/body/sort.c", C_SORTER.replace("/* FAULT */", fault))
        self.set_up(f"build: cc -o sort sort.c\nentry: ./sort\n{more}")

    def in_node(self, fault=""):
        self.write("bundle/body/sort.js", NODE_SORTER.replace("/* FAULT */", fault))
        self.set_up("entry: node sort.js")

    def in_shell(self, script, more=""):
        self.write("bundle/body/sort.sh", script)
        self.set_up(f"entry: sh sort.sh\n{more}")

    def trace(self, delta):
        return self.workspace.show(delta.trace)

    def builds(self):
        return {file: file.stat().st_mtime_ns for file in self.root.glob(".physics/built/*")}


@pytest.fixture
def program(tmp_path):
    return Program(tmp_path)


@pytest.mark.slow
@needs_cc
def test_a_c_body_clicks_and_its_regression_is_buried(program):
    program.in_c()
    assert program.click().sha
    program.in_c("if (n > 3) n--;")
    buried = program.click()
    assert (buried.sha, citations(buried)) == (None, [("same-items", "contradiction")])


@pytest.mark.slow
@needs_node
def test_a_node_body_clicks_and_its_regression_is_buried(program):
    program.in_node()
    assert program.click().sha
    program.in_node("if (xs.length === 3) return send({ out: xs });")
    assert citations(program.click()) == [("ascending", "contradiction")]


@pytest.mark.slow
@needs_cc
def test_a_body_is_built_once_and_again_when_its_source_changes(program):
    program.in_c()
    program.click()
    first = program.builds()
    program.mint([{"xs": [3, 2]}])
    assert program.click().sha
    assert (len(first), program.builds()) == (1, first)
    program.in_c("/* another source */")
    assert program.click().sha
    assert len(program.builds()) == 2
    assert not (program.root / "bundle/body/sort").exists()


@pytest.mark.slow
@needs_cc
def test_a_torn_build_is_made_again(program):
    program.in_c()
    program.click()
    (kept,) = program.builds()
    kept.write_bytes(kept.read_bytes()[:-100])
    program.mint([{"xs": [3, 2]}])
    assert program.click().sha


@needs_cc
def test_a_failed_build_is_one_delta_with_the_compilers_words(program):
    program.in_c("missing_variable++;")
    (delta,) = program.click().pressed.deltas
    assert (delta.cites, delta.cls) == ("completes", "unloaded")
    assert "sort.c:16" in delta.detail and "missing_variable" in delta.detail
    (grave,) = (program.root / "graveyard").iterdir()
    assert "undeclared" in grave.read_text()


@pytest.mark.slow
@needs_cc
@pytest.mark.parametrize(
    ("fault", "cited", "words"),
    [
        ("*(volatile int *)0 = 1;", ("completes", "crashed"), "signal 11"),
        ("exit(0);", ("completes", "exited"), "status 0"),
        ("for (;;);", ("budgets", "overran"), "cpu_s"),
        ('for (;;) puts("{\\"say\\": \\"more\\"}");', ("budgets", "overran"), "trace_mb"),
    ],
)
def test_a_fault_on_one_scenario_leaves_the_others_their_results(program, fault, cited, words):
    program.in_c(f"if (n == 3) {{ {fault} }}", "budgets: {cpu_s: 0.5, trace_mb: 0.1}")
    pressed = program.press()
    assert (pressed.contacts, citations(pressed)) == (len(SETUPS), [cited])
    assert words in pressed.deltas[0].detail


def test_a_program_may_answer_once_and_exit(program):
    program.in_shell("""read line; echo '{"out": []}'""")
    assert citations(program.press()) == [("same-items", "contradiction")] * 3


def test_events_and_blobs_reach_the_trace(program):
    lines = [
        '{"act": "swap", "slots": {"at": 1}}',
        "",
        f'{{"value": "frame", "content": 7, "blob": "{base64.b64encode(b"pixels").decode()}"}}',
        '{"say": "done"}\r',
        '{"out": [2, 1]}',
    ]
    program.write("bundle/names.yaml", "acts: [swap]\nvalues: [frame]")
    program.write("bundle/body/answer", "\n".join(lines) + "\n")
    program.in_shell("while read line; do cat answer; done")
    act, value, message = program.trace(program.press().deltas[0])["events"]
    assert act == {"kind": "act", "name": "swap", "value": {"at": 1}}
    assert message == {"kind": "utterance", "value": "done"}
    assert any(
        file.read_bytes() == b"pixels" for file in program.root.rglob(f"*{value['blob'][8:]}*")
    )


def test_a_program_can_raise_what_a_claim_expects(program):
    program.in_shell("""while read l; do echo '{"raised": "Unsortable", "message": "no"}'; done""")
    assert set(citations(program.press())) == {("completes", "raised")}
    program.claims("- {id: refuses, says: It refuses., raises: Unsortable}")
    assert program.click().sha


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("sorting...", "standard error"),
        ("[1, 2]", "is no message"),
        ('{"out": 1, "extra": 2}', "is no message"),
        ('{"act": 3}', "is no message"),
        ('{"wait": true}', "contact of one step"),
        ('{"value": "v", "blob": "?"}', "base64"),
        ('{"out": 1}\n{"out": 2}', "after the end"),
    ],
)
def test_a_line_outside_the_protocol_is_a_delta_that_quotes_it(program, line, words):
    program.write("bundle/body/answer", line + "\n")
    program.in_shell("while read line; do cat answer; done")
    deltas = program.press().deltas
    assert [(delta.cls, words in delta.detail) for delta in deltas] == [("malformed", True)] * 4


@pytest.mark.slow
def test_a_program_that_never_answers_is_told_to_flush(program):
    program.in_shell("sleep 60", "budgets: {wall_s: 1}")
    (delta,) = program.workspace.press(setups=Setups([{"xs": [1]}]))[0].deltas
    assert delta.cites == "budgets" and "flush" in delta.printed


def test_a_program_and_its_build_are_confined(program):
    claims, outside = program.root / "bundle/claims.yaml", program.root / "written"
    tries = f"cat {claims} >&2; echo > {outside}; setsid sleep 61.5 >/dev/null 2>&1 &"
    program.write("bundle/body/build.sh", f"({tries}) 2> from-build")
    program.in_shell(
        f"""{tries} cat from-build >&2; read line; echo '{{"out": [2, 1]}}'""", "build: sh build.sh"
    )
    printed = max((delta.printed for delta in program.press().deltas), key=len)
    assert printed.count("claims.yaml: Permission denied") == printed.count("cannot create") == 2
    assert not outside.exists()
    assert not [p for p in psutil.process_iter(["cmdline"]) if "61.5" in (p.info["cmdline"] or ())]


@pytest.mark.parametrize(
    ("entry", "words"), [("sh sort.sh | tee log", "not run by a shell"), ("sh 'sort", "no command")]
)
def test_an_entry_that_needs_a_shell_is_refused(program, entry, words):
    program.in_shell("")
    program.set_up(f"entry: {entry}")
    with pytest.raises(Refusal, match=words):
        program.click()


def test_a_missing_program_is_one_delta(program):
    program.in_shell("")
    program.set_up("entry: no-such-interpreter sort.sh")
    (delta,) = program.press().deltas
    assert delta.cls == "unloaded" and "no-such-interpreter" in delta.detail


def test_a_carrier_that_builds_nothing_refuses_a_build(unclicked):
    unclicked.settings("build: make")
    with pytest.raises(Refusal, match="build"):
        unclicked.click()
