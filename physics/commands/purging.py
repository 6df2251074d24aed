"""Removing a file's content from the record, and whatever quotes it, for a secret that got in."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict

from physics.core.claims.deaths import deaths_in, digest_of
from physics.core.documents.yaml12 import read_one
from physics.core.encoding import Json, decode, encode
from physics.core.errors import Refusal
from physics.core.ids import hash_bytes
from physics.core.results import Purged
from physics.core.state import Entry, Kind
from physics.core.storage import layout, ledger_files, packs, pages, staging, withheld
from physics.core.storage.store import Store
from physics.core.test_results import function_of
from physics.core.words import nearest
from physics.execution.build_cache import build_cache_for
from physics.execution.folders import remove_tree
from physics.inputs.changes import Folder
from physics.ledger import append, state_of
from physics.project.kept.versions import by_birth
from physics.project.runs.secrets import SHORTEST, credentials_in

MARK = "[purged]"
SHORTEST_LINE = 12
"""A shorter line, such as `import os`, is in many files and tells nothing of this one."""

_strings_in = re.compile(r"""(["'`])([^"'`\n]+)\1""").findall


def purge(path: str, why: str, working: Folder, seat: str, store: Store) -> Purged:
    """The ledger says what goes before anything does. If that is cut short, run it again."""
    if not why.strip():
        raise Refusal("A purge is a death, and needs a reason.", 'Add --why "…".')
    hatches = store.every(Kind.HATCH)
    trees = [store.tree(tree) for tree in dict.fromkeys(hatch["tree"] for hatch in hatches)]
    spellings = (f"body/{path}", f"derive/{path}") if working.is_a_project else (path,)
    versions = {(p, tree[p].id) for tree in trees for p in spellings if p in tree and "/" in p}
    ids = {identity for _, identity in versions if store.is_stored(identity)}
    texts = [store.object(identity) for identity in ids]
    texts += [place.read_bytes()] if (place := working.path / path).is_file() else []
    if not texts:
        known = {p.partition("/")[2] if working.is_a_project else p for tree in trees for p in tree}
        hint = (
            "Put the file back, so that its lines can be looked for."
            if versions
            else nearest(path, known)
        )
        raise Refusal(f"The record holds no version of {path}.", hint)
    others = {p for tree in trees for p, f in tree.items() if f.id in ids and p not in spellings}
    shared = {tree[p].id for tree in trees for p in others if p in tree}
    elsewhere = (f.id for p, f in trees[0].items() if p not in spellings and f.id not in ids)
    public = b"\n".join(map(store.object, filter(store.is_stored, elsewhere)))
    scrubbing = _Scrubbing(spellings, _telling(texts, public.decode(errors="replace")), store)
    rewritten = dict(scrubbing.files())
    purged = {
        "path": path,
        "removed": [{"path": p, "id": identity} for p, identity in sorted(versions)],
        "rewritten": [{"path": p, "id": hash_bytes("object", d)} for p, d in rewritten.items()],
        "traces": [{"id": old, "now": new} for old, new in scrubbing.traces.items()],
    }
    death = {"of": "claim", "why": why.strip(), "candidate": hatches[0]["candidate"]}
    death |= {"label": f"purge:{path}", "terms": [], "survivors": []}
    deaths = [death | {"purged": purged}, *_of_its_tests(path, death, store)]
    for fields in deaths:
        append(Entry(Kind.DEATH, fields), store=store)
    naming = tuple(scrubbing.tests_named_by_it())
    digest = digest_of(deaths_in(store.entries))
    store.commit(withheld.COMMAND, seat)
    staging.replace(store.root, rewritten)
    for identity in ids - shared:
        (store.root / layout.object_path(identity)).unlink()
    store.discard_the_index()  # caches hold copies too: explanations, bytecode and builds
    remove_tree(build_cache_for(str(working.path)))
    labels = tuple(str(fields["label"]) for fields in deaths)
    copies = tuple(sorted({p.partition("/")[2] if working.is_a_project else p for p in others}))
    return Purged(path, len(ids), tuple(rewritten), labels, digest or "", copies, naming)


def _of_its_tests(path: str, death: Json, store: Store) -> Iterator[Json]:
    """A claim that was written in the file could never run again as it was."""
    live = (
        commitment
        for commitment in state_of(store).live
        if commitment.label.partition("::")[0] == path
    )
    commitments = [commitment for _, born in by_birth(live, store) for commitment in born]
    for label in sorted({commitment.label for commitment in commitments}):
        yield death | {
            "label": label,
            "terms": [asdict(t) for t in commitments if t.label == label],
        }


def _telling(versions: Iterable[bytes], public: str) -> set[str]:
    """Return the lines and values of a file, less those that the project's other files have too."""
    words: set[str] = set()
    for text in (data.decode(errors="replace") for data in versions):
        words.update(
            line.strip() for line in text.splitlines() if len(line.strip()) >= SHORTEST_LINE
        )
        words.update(credentials_in(text, is_private=not _strings_in(text)))
        words.update(string for _, string in _strings_in(text) if len(string) >= SHORTEST)
    return {word for word in words if word not in public}


class _Scrubbing:
    """Graves, deltas and explanations quote the lines of files."""

    def __init__(self, paths: Iterable[str], words: Iterable[str], store: Store) -> None:
        self._store, self._words = store, list(words)
        named = "|".join(map(re.escape, paths))
        diff = rf"^--- (a/({named})|/dev/null(?=\n\+\+\+ b/({named})\n))\n(?:(?!--- [a/]).*\n?)*"
        quotes = map(re.escape, sorted(self._words, key=len, reverse=True))
        self._quoted = re.compile("|".join([diff, *quotes]), re.MULTILINE)
        self.traces: dict[str, str] = {}

    def _without(self, value: Json) -> Json:
        if isinstance(value, dict):
            is_text = ("detail", "printed", "diff").__contains__
            return {k: self._text(v) if is_text(k) else self._without(v) for k, v in value.items()}
        return list(map(self._without, value)) if isinstance(value, list) else value

    def _text(self, text: Json) -> Json:
        if not isinstance(text, str):
            return text
        return self._quoted.sub(lambda found: MARK + "\n" * found[0].endswith("\n"), text)

    def files(self) -> Iterator[tuple[str, bytes]]:
        """Yield each stored file that has a quotation, with what it is to hold instead."""
        store = self._store
        for grave in (each for each in store.every(Kind.DEATH) if each["of"] == "candidate"):
            path = layout.grave_path(grave["candidate"], grave["page"])
            page = read_one(store.read(path).decode(), path).value
            if (scrubbed := self._without(page)) != page:
                yield path, pages.render(scrubbed)
        deltas, contacts = store.every(Kind.DELTA), store.every(Kind.CONTACT)
        for path in {layout.ledger_path(entry.file) for entry in deltas}:
            data = store.read(path)
            if (lines := ledger_files.with_deltas(data, self._without)) != data:
                yield path, lines
        for pack in {pack for entry in deltas for pack in entry["deltas"]}:
            values = list(store.values([pack]))
            if (scrubbed := self._without(values)) != values:
                yield layout.pack_path(pack), packs.pack(list(map(encode, scrubbed)))
        for pack in {pack for entry in contacts for pack in entry["packs"]}:
            yield from self._of_traces(pack)
        for blob in {blob for entry in contacts for blob in entry["blobs"]}:
            if (data := store.object(blob)).startswith(b"{") and (new := self._said(data)) != data:
                yield layout.object_path(blob), new

    def tests_named_by_it(self) -> list[str]:
        """Return the functions whose cases have one of its values in their names, which stay."""
        births = (t for click in self._store.every(Kind.SHA_TRANSITION) for t in click["births"])
        cases = ((function_of(t["label"]), t["label"].partition("[")[2]) for t in births)
        return sorted({function for function, case in cases if case and self._text(case) != case})

    def _said(self, data: bytes) -> bytes:
        """A runner's explanations are a mapping to texts. Any other blob is left as it is."""
        try:
            said = decode(data)
        except ValueError:
            return data
        scrubbed = {name: self._text(why) for name, why in said.items()}
        return data if scrubbed == said else encode(scrubbed)

    def _of_traces(self, pack: str) -> Iterator[tuple[str, bytes]]:
        before = self._store.traces_in(pack)
        after = {identity: encode(self._without(decode(line))) for identity, line in before.items()}
        if changed := [identity for identity in before if after[identity] != before[identity]]:
            self.traces |= {identity: hash_bytes("trace", after[identity]) for identity in changed}
            yield layout.pack_path(pack), packs.pack(list(after.values()))
