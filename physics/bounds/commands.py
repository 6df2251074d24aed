"""What can be told from a bound's command, which is a line for bash, without running it."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby, pairwise

_is_a_joint = re.compile(r"[|&;()]+").fullmatch
_leads = re.compile(r"\w+=.*|[!{]|\$|if|then|else|do|env|time|exec").fullmatch
_runs_a_file = re.compile(r"python[\d.]*|node|tsx|(ba|da|z)?sh|perl|ruby|g?awk|source|\.").fullmatch
_takes_settings = re.compile(
    r".* --(config|config-file|rcfile|project)|(eslint|pytest|bandit|golangci-lint) -c"
    r"|(tsc|pyright) -p|(g?awk|[ef]?grep|sed|jq|make) -f"
).fullmatch
"""A program and its flag."""


def steps_of(run: str) -> list[list[str]]:
    """The words of each simple command, from its program on."""
    steps = []
    for line in run.replace("\\\n", " ").splitlines():
        lexer, words = shlex.shlex(line, posix=True, punctuation_chars=True), list[str]()
        lexer.whitespace_split = True
        with suppress(ValueError):  # a quote that spans lines
            words.extend(lexer)
        for is_a_joint, group in groupby(words, lambda word: bool(_is_a_joint(word))):
            step = [] if is_a_joint else list(group)
            while step and _leads(step[0]):
                del step[0]
            steps += [step] * bool(step)
    return steps


def paths_in(run: str) -> Iterator[str]:
    """The words that may name a file or a folder."""
    words = (word.rpartition("=")[2] for step in steps_of(run) for word in step)
    yield from filter(None, map(_inside, words))


def own_paths_in(run: str) -> Iterator[str]:
    """Those that may name its program or its settings."""
    for program, *rest in steps_of(run):
        words = [part for word in rest for part in word.split("=", 1)]
        name = os.path.basename(program)
        found = [program, *(v for flag, v in pairwise(words) if _takes_settings(f"{name} {flag}"))]
        if _runs_a_file(name):
            first = next((word for word in rest if not word.startswith("-")), "")
            found += [first, *[first.replace(".", "/") + ".py"] * (rest[:1] == ["-m"])]
        yield from filter(None, map(_inside, found))


def _inside(word: str) -> str:
    path = os.path.normpath(word)
    return path if re.fullmatch(r"(?!\.\.?(/|$))[\w.@+][\w.@+/ -]*", path) else ""
