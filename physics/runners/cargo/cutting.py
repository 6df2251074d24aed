"""Building earlier Rust tests without the items that no longer compile."""

import os
import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from physics.core.encoding import Json
from physics.runners.cargo.language import RUST
from physics.runners.cargo.output import json_messages
from physics.runners.shared.commands import folder_and_parents
from physics.runners.shared.cutting import CompilerError, Cutter, Declaration, free_names
from physics.runners.shared.jobs import Job
from physics.runners.shared.outline import Outline
from physics.runners.syntax import Code, text_of

_WRAPPER = '#!/bin/sh\nexec "$@" --cap-lints=warn\n'
_LINTS_THAT_COUNT = ("overflowing_literals",)
"""With one of these warnings, a test would compare other values than those that it states."""

_BINDING_PARENTS = ("closure_parameters", "tuple_pattern", "slice_pattern", "ref_pattern")


def cut_broken_tests(job: Job, options: Sequence[str]) -> Cutter:
    """Cut what does not compile from the tests of a job, and return the cuts.

    `options` are those of `cargo test`, without any that choose targets. For the rest of the job no
    lint is an error in the project's own crates, since a cut leaves imports and helpers unused.
    """
    wrapper = job.project.parent / "rustc-without-lints"
    if not wrapper.exists():
        wrapper.write_text(_WRAPPER)
    wrapper.chmod(0o755)
    job.variables["RUSTC_WORKSPACE_WRAPPER"] = str(wrapper)
    has_a_profile = any(re.match("-r$|--release|--profile", word) for word in options)
    common = [*options, "--tests", "--message-format=json"]
    # Only `build` goes on after a target fails, but it does not take a filter of tests.
    commands = [
        ["cargo", "build", *common, "--keep-going", *([] if has_a_profile else ["--profile=test"])],
        ["cargo", "test", *common, "--no-run"],
    ]

    def build() -> Iterator[CompilerError]:
        """Build the test programs, and yield the compiler's errors."""
        outputs = (job.call(command, builds=True).output for command in commands)
        messages = next(filter(None, (list(json_messages(output)) for output in outputs)), [])
        for message in messages:
            if message.get("reason") == "compiler-message":
                yield from _errors(job, message["target"]["src_path"], message["message"])

    cutter = Cutter(job, lambda path: _declarations(path, job))
    cutter.cut_until_it_compiles(build)
    return cutter


def _errors(job: Job, target: str, diagnostic: Json) -> Iterator[CompilerError]:
    """Yield an error for each place that a diagnostic blames. In a macro, that is its call."""
    code = (diagnostic["code"] or {}).get("code")
    if diagnostic["level"] != "error" and code not in _LINTS_THAT_COUNT:
        return
    for span in (span for span in diagnostic["spans"] if span["is_primary"]):
        while span["expansion"]:
            span = span["expansion"]["span"]
        # The name is relative to the workspace's root, which may be above the command's folder.
        roots = folder_and_parents(job.command.folder)
        places = (job.project / root / span["file_name"] for root in roots)
        paths = (os.path.relpath(place, job.project) for place in places)
        path = next((path for path in paths if path in job.files), "")
        yield CompilerError(target, path, span["byte_start"], job.tidy(diagnostic["rendered"]))


def _declarations(path: str, job: Job) -> list[Declaration]:
    """Return the items of a file that only tests use, with each name that such an item imports."""
    code = Code(path, job.read(path), RUST)
    outline = Outline(code, is_source=False)
    tests = {test.node: "::".join([path, *test.titles]) for test in outline.tests}
    found = []
    for block in code.captures.get("block", ()):
        scope = "".join(f"{RUST.name_of(n)}/" for n in outline.enclosing_scopes(block)[::-1])
        is_in_an_impl = (block.parent or block).type == "impl_item"
        for node in block.named_children:
            is_test_code = path in job.test_paths or any(code.around("testing", node))
            is_an_item = not (node.is_extra or "attribute" in node.type or code.has("scope", node))
            if not (is_test_code and is_an_item):
                continue
            imported = outline.within("imported", node) if node.type == "use_declaration" else []
            found += [_import(name, code, scope) for name in imported if name.parent != node]
            start, end = outline.span(node)
            # The compiler judges each call of a macro, and each name of an import, by itself.
            has_parts = node.type in ("macro_definition", "use_declaration")
            found.append(
                Declaration(
                    path,
                    (start, end + (code.data[end : end + 1] == b";")),
                    scope,
                    frozenset(() if is_in_an_impl else _names_of(node, imported)),
                    frozenset() if has_parts else free_names(node, code.data, _is_bound),
                    tests.get(node, ""),
                    is_essential=not scope and RUST.name_of(node) == "main",
                )
            )
    return found


def _import(name: Node, code: Code, scope: str) -> Declaration:
    """Return one name in the braces of a `use`, with the comma after it."""
    after = name.next_sibling
    end = after.end_byte if after and after.type == "," else name.end_byte
    return Declaration(code.path, (name.start_byte, end), scope, frozenset([_last_word(name)]))


def _names_of(item: Node, imported: Sequence[Node]) -> list[str]:
    """Return the names that must not be used once an item is cut.

    Those of a `Drop` include its type, which would otherwise behave differently with no error.
    """
    if item.type == "impl_item" and _last_word(item.child_by_field_name("trait")) == "Drop":
        return re.findall(r"\w+", text_of(item.child_by_field_name("type")))[:1]
    return [*filter(None, [RUST.name_of(item), *map(_last_word, imported)])]


def _last_word(node: Node | None) -> str:
    """Return the last word of a path or of an import, which is the name that it gives."""
    return "".join(re.findall(r"\w+", text_of(node))[-1:])


def _is_bound(name: Node) -> bool:
    """Return whether an identifier is being declared where it stands."""
    parent = name.parent or name
    if parent.type == "tuple_struct_pattern":
        return name != parent.child_by_field_name("type")
    is_an_item = parent.type.endswith("_item") and name == parent.child_by_field_name("name")
    is_a_pattern = name == parent.child_by_field_name("pattern")
    return is_an_item or is_a_pattern or parent.type in _BINDING_PARENTS
