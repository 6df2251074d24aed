"""Refactoring Go with gopls and Rust with rust-analyzer, through the Language Server Protocol."""

import json
import random
import re
import subprocess
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from urllib.parse import unquote, urlparse

from benchmarks.refactoring import is_a_test_file, new_name, tracked_files, words_in_tests
from physics.core.encoding import Json

KINDS = ("function", "type", "method", "field", "module")
_SYMBOL_KINDS = {
    "function": (12, 13, 14),
    "type": (5, 10, 11, 23),
    "method": (6,),
    "field": (8, 22),
    "module": (2,),
}
_CAPABILITIES = {
    "textDocument": {"documentSymbol": {"hierarchicalDocumentSymbolSupport": True}},
    "workspace": {
        "workspaceEdit": {
            "documentChanges": True,
            "resourceOperations": ["create", "rename", "delete"],
        }
    },
    "experimental": {"serverStatusNotification": True},
}


class Server:
    """A language server that is running in a project."""

    def __init__(self, process: "subprocess.Popen[bytes]", root: Path) -> None:
        """Open the project, without checking or building it."""
        assert process.stdin and process.stdout
        self._input, self._output, self._ids = process.stdin, process.stdout, count()
        options = {"checkOnSave": False, "cachePriming": {"enable": False}}
        opening = {"rootUri": root.as_uri(), "initializationOptions": options}
        self.ask("initialize", {**opening, "capabilities": _CAPABILITIES})
        self._send({"method": "initialized", "params": {}})

    def _send(self, message: Json) -> None:
        """Write one message."""
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._input.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self._input.flush()

    def _messages(self) -> Iterator[Json]:
        """Yield the server's answers and notices. Its own requests get an empty answer."""
        while header := self._output.readline():
            self._output.readline()
            message = json.loads(self._output.read(int(header.split()[1])))
            if "id" in message and "method" in message:
                self._send({"id": message["id"], "result": None})
            else:
                yield message

    def wait_until_loaded(self) -> None:
        """Wait for rust-analyzer to say that it has read the project."""
        next(one for one in self._messages() if one.get("params", {}).get("quiescent"))

    def ask(self, method: str, parameters: Json) -> Json:
        """Return the answer to a request, or raise `ValueError` if the server refuses it."""
        number = next(self._ids)
        self._send({"id": number, "method": method, "params": parameters})
        answer = next(one for one in self._messages() if one.get("id") == number)
        if "error" in answer:
            raise ValueError(answer["error"]["message"])
        return answer["result"]


def refactor(root: Path, kind: str, rng: random.Random) -> str:
    """Rename something of a kind that the tests name, and return what it was."""
    program, suffix = ("gopls", ".go") if (root / "go.mod").exists() else ("rust-analyzer", ".rs")
    pipe, used = subprocess.PIPE, words_in_tests(root, suffix)
    with subprocess.Popen(
        [program], cwd=root, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
    ) as process:
        try:
            server = Server(process, root)
            if suffix == ".rs":
                server.wait_until_loaded()
            paths = [path for path in tracked_files(root, suffix) if not is_a_test_file(path)]
            symbols = [
                (path, *one) for path in paths for one in _symbols(server, root / path, kind)
            ]
            path, name, position = rng.choice([one for one in symbols if one[1] in used])
            where = {"textDocument": {"uri": (root / path).as_uri()}, "position": position}
            _apply(server.ask("textDocument/rename", {**where, "newName": new_name(name)}))
        finally:
            process.kill()
    return f"{path}: {name}"


def _symbols(server: Server, file: Path, kind: str) -> Iterator[tuple[str, Json]]:
    """Yield the name and position of each of a file's definitions of a kind, outside its tests."""
    if kind == "module" and file.suffix == ".go":
        for number, line in enumerate(file.read_text().split("\n")):
            if line.startswith("package "):
                yield line.split()[1], {"line": number, "character": len("package ")}
    waiting = server.ask("textDocument/documentSymbol", {"textDocument": {"uri": file.as_uri()}})
    for symbol in waiting or ():
        if not symbol["name"].startswith("test"):
            waiting += symbol.get("children") or ()
            if symbol["kind"] in _SYMBOL_KINDS[kind]:
                yield re.split(r"\W", symbol["name"])[-1], symbol["selectionRange"]["start"]


def _apply(edit: Json) -> None:
    """Make a server's changes to the files."""

    def path_of(uri: str) -> Path:
        """Return the path in a `file:` address."""
        return Path(unquote(urlparse(uri).path))

    for change in edit["documentChanges"]:
        if change.get("kind") == "rename":
            path_of(change["newUri"]).parent.mkdir(parents=True, exist_ok=True)
            path_of(change["oldUri"]).rename(path_of(change["newUri"]))
            continue
        file = path_of(change["textDocument"]["uri"])
        lines = file.read_bytes().decode().split("\n")
        spans = [(one["range"]["start"], one["range"]["end"], one) for one in change["edits"]]
        for start, end, one in sorted(spans, key=lambda s: (-s[0]["line"], -s[0]["character"])):
            before, after = (
                lines[start["line"]][: start["character"]],
                lines[end["line"]][end["character"] :],
            )
            lines[start["line"] : end["line"] + 1] = [before + one["newText"] + after]
        file.write_bytes("\n".join(lines).encode())
