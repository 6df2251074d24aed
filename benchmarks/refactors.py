"""Check on a real repository that a real tool's refactors need nobody, and hide no bug.

Give it a throwaway clone with its dependencies installed, because it resets that clone often. It
needs rope, ts-morph, gopls or rust-analyzer, as the project's language does.
"""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from textwrap import indent
from time import monotonic

import typer

from benchmarks.gates import (
    GATES,
    Test,
    adopt_once,
    commit,
    describe_failure,
    physics,
    run_own_tests,
)
from benchmarks.refactoring import is_a_test_file
from physics.core.review import Rule
from physics.core.storage.git import git
from physics.core.storage.layout import PROJECT_WORKSPACE
from physics.runners.mutants import Mutant, Size, apply_edits, mutants
from physics.runners.syntax import Code, language_of

Tool = Callable[[Path, str, random.Random], str]

TRIES_FOR_EACH = 4
"""So many refactors are drawn for each that is wanted, since a tool may break the project."""

MOST_BUGS = 12
"""So many bugs are tried in a refactor, to find one that the tests catch."""

HANG_S = 8
"""A bug is passed over if the tests take this much longer than thrice their usual time."""


def tool_for(project: Path) -> tuple[Tool, Sequence[str]]:
    """Return the function that refactors a project in its language, and the kinds that it makes."""
    if (project / "go.mod").exists() or (project / "Cargo.toml").exists():
        from benchmarks.refactoring import servers

        return servers.refactor, servers.KINDS
    if (project / "package.json").exists():
        from benchmarks.refactoring import typescript

        return typescript.refactor, typescript.KINDS
    from benchmarks.refactoring import python

    return python.refactor, python.KINDS


def reset(project: Path, revision: str) -> None:
    """Put the clone's files back as a commit has them."""
    git(project, "reset", "--quiet", "--hard", revision)
    git(project, "clean", "-fdq")


def refactors(project: Path, test: str, rng: random.Random, tries: int) -> Iterator[str]:
    """Commit one refactor after another on the adopted commit, and yield what each was.

    A refactor counts only if it edits test code, and the project's own tests still pass.
    """
    refactor, kinds = tool_for(project)
    seen = set()
    for kind in islice(cycle(rng.sample(kinds, len(kinds))), tries):
        reset(project, "adopted")
        try:
            what = f"{kind}, {refactor(project, kind, rng)}"
        except Exception:  # The project has nothing of this kind, or the tool refuses.
            continue
        commit(project, what, ".")
        if what not in seen and _edits_tests(project) and run_own_tests(test, project) == 0:
            reset(project, "HEAD")
            yield what
        seen.add(what)


def _edits_tests(project: Path) -> bool:
    """Return whether the last commit changed a file of tests, or the tests at the end of a file."""
    for path in git(
        project, "diff", "--name-only", "--no-renames", "--diff-filter=MD", "HEAD~", "HEAD"
    ).splitlines():
        old = git(project, "show", f"HEAD~:./{path}").partition("#[cfg(test)]\nmod ")[2]
        new = (project / path).read_text() if (project / path).exists() else ""
        if is_a_test_file(path) or old not in new:
            return True
    return False


def plant_bug(project: Path, test: str, rng: random.Random) -> str | None:
    """Add a bug that the tests catch to the last commit, as near to its changes as can be.

    Return where it is, or None if the tests caught none of those that were tried.
    """
    changed = git(project, "diff", "--name-only", "--diff-filter=d", "adopted", "HEAD").splitlines()
    near, far = list[Mutant](), list[Mutant]()
    for path in changed:
        if is_a_test_file(path) or not (language := language_of(path, "several")):
            continue
        code = Code(path, (project / path).read_bytes(), language)
        for function in code.functions:
            is_touched = b"quince" in (function.node.text or b"").lower() or "quince" in path
            found = mutants(code, function.lines, {})
            (near if is_touched else far).extend(m for m in found if m.size != Size.EMPTIED)
    bugs = [*rng.sample(near, min(len(near), MOST_BUGS // 2)), *rng.sample(far, len(far))]
    started = monotonic()
    run_own_tests(test, project)
    most_s = HANG_S + 3 * (monotonic() - started)
    for bug in bugs[:MOST_BUGS]:
        file = project / bug.edit.path
        file.write_bytes(apply_edits(file.read_bytes(), [bug.edit]))
        commit(project, "Plant a bug", bug.edit.path)
        if run_own_tests(test, project, most_s):
            reset(project, "HEAD")
            return f"{bug.edit.path}:{bug.lines.start}"
        reset(project, "HEAD~")
    return None


def main(project: Path, test: Test, count: int = 10, seed: int = 0) -> None:
    """Run review, click and check on each refactor, and then on it with a bug inside."""
    project, rng, totals = project.resolve(), random.Random(seed), Counter[str]()
    review, check, click = GATES
    adopt_once(project, test)
    for what in islice(refactors(project, test, rng, count * TRIES_FOR_EACH), count):
        refactored = git(project, "rev-parse", "HEAD").strip()
        outcomes = [physics(project, *review), physics(project, *click)]
        commit(project, "Click", PROJECT_WORKSPACE)
        outcomes.append(physics(project, *check))
        codes, kept = [code for code, _ in outcomes], physics(project, "status")[1].get("kept", 0)
        totals["needed a person" if any(codes) else "needed nobody"] += 1
        totals["left kept versions"] += bool(kept)
        reset(project, refactored)
        line = f"{refactored[:7]} {what}: exits {codes}, {kept} kept"
        if bug := plant_bug(project, test, rng):
            (review_code, output), (click_code, _) = (
                physics(project, *gate) for gate in (review, click)
            )
            is_by_earlier = any(d["cites"] == Rule.EARLIER_TESTS for d in output.get("deltas", ()))
            totals["bugs stopped" if review_code and click_code else "bugs that were green"] += 1
            totals["bugs that an earlier test showed"] += is_by_earlier
            line += (
                f"; bug at {bug}: exits {[review_code, click_code]}, earlier test {is_by_earlier}"
            )
        print(line, flush=True)
        for _, output in (outcome for outcome in outcomes if outcome[0]):
            print(indent(describe_failure(output), "    | "), flush=True)
    reset(project, "adopted")
    print(f"{project.name}: {dict(sorted(totals.items()))}")


if __name__ == "__main__":
    typer.run(main)
