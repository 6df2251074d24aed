"""A second verifier, written from docs/reference/format.md. It imports nothing from `physics`."""

import json
import re
from collections import Counter
from contextlib import suppress
from graphlib import TopologicalSorter
from pathlib import Path

import yaml
import zstandard
from blake3 import blake3

UNKNOWN = "0" * 64
POSING = (
    "scenarios/*.yaml",
    "scenarios/*.jsonl",
    "graveyard/*.yaml",
    "residue/*.yaml",
    "ledger/*.jsonl",
)


class Invalid(Exception):
    """Raised when a workspace breaks a rule of the format."""

    pass


def require(condition, problem):
    if not condition:
        raise Invalid(problem)


def encode(value):
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return text.encode("utf-8", "surrogatepass")


def hash_bytes(kind, data):
    return blake3(kind.encode() + b"\0" + data).hexdigest()


def hash_value(kind, value):
    return hash_bytes(kind, encode(value))


def stamp(bundle, labels):
    """Return the sha of a bundle and its scenarios' labels."""
    lines = (b"%b %b\n" % (key.encode(), encode(sorted(labels[key]))) for key in sorted(labels))
    return hash_value("sha", [bundle, hash_bytes("scenarios", b"".join(lines))])


def by_id(commitments):
    """Key commitments by their ids."""
    return {hash_value("term", [t["label"], t["value"], t["origin"]]): t for t in commitments}


def live_commitments(entries):
    """Return the commitments that these entries give birth to and do not end, by id."""
    born = by_id(commitment for entry in entries for commitment in entry.get("births", ()))
    dead = by_id(commitment for entry in entries for commitment in entry.get("terms", ()))
    dead |= by_id(commitment for entry in entries for commitment in entry.get("implied", ()))
    marks = (commitment for entry in entries for commitment in entry.get("revives", ()))
    dead |= by_id(commitment for commitment in marks if commitment["label"].startswith("out:"))
    return {key: commitment for key, commitment in born.items() if key not in dead}


def named_by(entries):
    """Return the files and lines that some entries set aside, with line 0 for a whole file."""
    asides = [entry for entry in entries if entry["kind"] == "set_aside"]
    whole = {(name, 0) for entry in asides for name in entry["files"]}
    return whole | {(place["file"], place["line"]) for entry in asides for place in entry["lines"]}


def holds(bundle, place, commitment):
    """Return whether a bundle holds a commitment.

    A setting that the bundle leaves out is accepted, since the page does not give its default.
    """
    kind, _, name = commitment["label"].partition(":")
    value = commitment["value"]
    if kind == "name":
        return name in bundle.get("names", {}).get(value, {})
    if kind == "out" or ("project" in bundle and isinstance(value, dict) and "test" in value):
        return True
    if isinstance(value, dict) and "run" in value:
        return any(holds_bound(bound, value) for bound in bundle.get("bounds", ()))
    if kind == "setting" and name == "project.python":
        return "project" in bundle and bundle["project"].get("python", "") == value
    model = bundle.get("model")
    if kind == "setting" and name == "model.url":
        return model is not None and model["url"] == value
    if kind == "setting" and name == "model.key":
        return model is not None and ("key" not in model or model["key"] in value)
    if kind == "setting" and name == "samples":
        own = bundle.get("samples", 0)
        return model is not None and (own >= value if value else own == 0)
    if kind == "setting" and name == "fresh":
        return bundle.get("fresh", 0) >= value
    if kind == "setting" and name.startswith("hunt."):
        return "fresh" in bundle and value in [hash_value("strategy", s) for s in bundle["hunt"]]
    if kind == "setting" and "." in name:
        group, key = name.split(".")
        own = bundle.get(group, {}).get(key, value)
        return set(own) <= set(value) if isinstance(value, list) else own <= value
    if kind == "setting":
        return {**bundle, **bundle.get("written", {}), "bundle": place}.get(name) == value
    return (kind == "world" and bool(name)) or value in statements(bundle)


def holds_bound(own, value):
    """Return whether a bundle's bound is the committed one, with a limit at least as tight."""
    if own["id"] != value["id"] or own["run"] != value["run"]:
        return own["id"] == value["id"]
    sides = (("at_most", 1), ("at_least", -1))
    return all(
        sign * own[key] <= sign * value[key] for key, sign in sides if key in own.keys() & value
    )


def statements(bundle):
    """Return a bundle's claims as they are committed, without their examples."""
    return [{k: v for k, v in c.items() if k != "fails_on"} for c in bundle.get("claims", ())]


def summary(entries):
    """Return the lines that a ledger file of format 2 shows for these entries."""
    lines, deaths = [], [e for e in entries if e["kind"] == "death" and e["of"] == "claim"]
    for e in entries:
        if e["kind"] == "sha_transition":
            click = {"sha": e["sha"][:12], "message": e["message"][:300]}
            lines.append({"kind": "click", **click, "births": len(e["births"])})
        elif e["kind"] == "set_aside":
            lines.append({"kind": "set_aside", "why": e["why"][:300]})
        elif e["kind"] == "death" and e["of"] == "candidate":
            grave = {"candidate": e["candidate"][:12], "deltas": e["delta_count"]}
            lines.append({"kind": "grave", **grave})
    for at in range(0, len(deaths), 4):
        names = {}
        for death in deaths[at : at + 4]:
            names.setdefault(death["why"][:300], []).append(death["label"][:300])
        lines.append({"kind": "deaths", "died": [{"names": n, "why": w} for w, n in names.items()]})
    if not 1 <= len(lines) <= 15:
        lines[15:] = [{"kind": "counts", "entries": Counter(e["kind"] for e in entries)}]
    return lines


def decompress(frame, dictionary=b""):
    frame = bytes.fromhex("28b52ffd") + frame
    raw = zstandard.ZstdCompressionDict(dictionary, dict_type=zstandard.DICT_TYPE_RAWCONTENT)
    try:
        require(0 <= zstandard.frame_content_size(frame) <= 2**28, "a frame is too large")
        return zstandard.ZstdDecompressor(dict_data=raw if dictionary else None).decompress(frame)
    except zstandard.ZstdError as error:
        raise Invalid(f"a frame cannot be read: {error}") from None


class Archives:
    """Unpacks every archive of a workspace that can be read. A changed one is not refused."""

    def __init__(self, root):
        self.root, self.parts, self.texts = Path(root), {}, {}
        self.entries, self.faults, self.files = {}, {}, []
        self.objects, self.holders, self.lost = {}, {}, {}
        self.intact = set()
        for path in self.root.glob("stores/packs/*.zst"):
            if (data := path.read_bytes()).startswith(bytes.fromhex("522a4d18")):
                if hash_bytes("pack", data) == path.stem:
                    self.intact.add(path.stem)
                with suppress(IndexError):
                    self.parts[path.stem] = self.split(bytes(255 - byte for byte in data[9:]))
        for name in self.parts:
            try:
                self.unpack(name)
            except (Invalid, ValueError, LookupError) as fault:
                self.faults[name] = str(fault)
        for _, name, identity, base, frame in sorted(self.files):
            loose = self.root / f"stores/objects/{base[:2]}/{base}"
            dictionary = loose.read_bytes() if loose.is_file() else self.objects.get(base, b"")
            try:
                data = decompress(frame, dictionary)
                require(hash_bytes("object", data) == identity, "another id")
                self.add(name, identity, data)
            except Invalid:
                self.lost[identity] = base

    def split(self, body):
        parts, at = [], 0
        while at < len(body):
            end = at
            while body[end] >= 128:
                end += 1
            size = sum((byte % 128) << 7 * n for n, byte in enumerate(body[at : end + 1]))
            parts.append(body[end + 1 : (at := end + 1 + size)])
        return parts

    def main(self, name, depth=0):
        require(name in self.parts, f"stores/packs/{name}.zst is missing")
        require(depth <= 64, "too long a chain")
        base, frame, *_ = self.parts[name]
        return decompress(frame, self.main(base.hex(), depth + 1) if base else b"")

    def add(self, name, identity, data):
        """Note an object. A copy in an archive that matches its id replaces any other."""
        if identity not in self.objects or name in self.intact:
            self.objects[identity], self.holders[identity] = data, name

    def unpack(self, name):
        main, (_, _, quotes, *frames) = self.main(name), self.parts[name]
        quotes = decompress(quotes, main) if quotes else b'{"first":[],"sizes":[]}\n'
        self.texts[name] = main + quotes
        head, _, quoted = quotes.partition(b"\n")
        first, sizes = (iter(json.loads(head)[key]) for key in ("first", "sizes"))
        ids, pack, entries = {}, b"", []
        for number, line in enumerate(main.split(b"\n")):
            tag, rest = chr(line[0]), re.sub(rb"\x01(\d+)\x01", lambda m: ids[int(m[1])], line[1:])
            if tag == "l":
                pack, ids[number] = pack + rest + b"\n", hash_bytes("trace", rest).encode()
            elif tag in "vcp":
                data = bytes.fromhex(rest.decode()) if tag == "c" else rest
                if tag == "p":
                    data, pack = pack, b""
                ids[number] = hash_bytes("object", data).encode()
                self.add(name, ids[number].decode(), data)
            elif tag == "e":
                entry = json.loads(rest)
                entries.append(entry | {"first": next(first)} if "first" in entry else entry)
            elif tag == "q":
                self.add(name, rest.decode(), quoted[: (size := next(sizes))])
                quoted = quoted[size:]
            else:
                require(tag == "f", "an unknown tag")
                identity, *more = rest.decode().split()
                base, depth = more or ("", 0)
                self.files.append((int(depth), name, identity, base, frames.pop(0)))
        self.entries[name] = entries

    def every_text(self):
        """Return all that the archives hold, unpacked."""
        return [*self.texts.values(), *self.objects.values()]


class Verifier:
    """Verifies a workspace on creation, or raises `Invalid`."""

    def __init__(self, root):
        self.root, self.named = Path(root), set()
        self.traces, self.contacted, self.minted = {UNKNOWN}, set(), {}
        require(self.page("physics.yaml")["format"] in (1, 2), "a newer format")
        self.archives = Archives(root)
        self.files, faults, self.purges = {}, {}, []
        for path in self.root.glob("ledger/*.jsonl"):
            if hash_bytes("ledger", data := path.read_bytes()) == path.stem and b'"purge"' in data:
                self.purges += [e["purged"] for e in self.ledger_file(data) if "purged" in e]
        for path in self.root.glob("ledger/*.jsonl"):
            try:
                lines = self.ledger_file(self.read("ledger", path.stem, f"ledger/{path.name}"))
                require(lines[0]["parents"] is not None, f"ledger/{path.name} has no header")
                self.files[path.stem] = lines
            except (Invalid, ValueError, LookupError, TypeError) as fault:
                faults[path.stem] = f"ledger/{path.name} cannot be read: {fault}"
        self.traces.update(row["id"] for row in self.purged("traces"))
        aside = self.set_aside()
        for name in faults.keys() - {name for name, line in aside if line == 0}:
            raise Invalid(faults[name])
        parents = {name: lines[0]["parents"] for name, lines in self.files.items()}
        ancestors, depth, clicks, others = {}, {}, [], []
        for name in TopologicalSorter(parents).static_order():
            require(name in self.files, f"ledger/{name}.jsonl is missing")
            header, *entries = self.files[name]
            require(header["format"] in (1, 2), "a newer format")
            ancestors[name] = set(parents[name]).union(*map(ancestors.get, parents[name]))
            depth[name] = max((depth[parent] + 1 for parent in parents[name]), default=0)
            past = [entry for file in ancestors[name] for entry in self.files[file][1:]]
            rests_on = {each for each in aside if each[0] in {name, *ancestors[name]}}
            unproven = rests_on - named_by([*past, *entries])
            for entry in entries:
                self.follow(entry)
                if entry["kind"] == "sha_transition":
                    self.check_click(entry, past, unproven)
                    if unproven:
                        others.append(entry)
                    else:
                        clicks.append((depth[name], entry["order"], entry["sha"], entry["bundle"]))
                elif "terms" in entry and not unproven:
                    require(
                        by_id(entry["terms"]).keys() <= live_commitments(past).keys(), "not live"
                    )
                past.append(entry)
        bundles = {sha: bundle for _, _, sha, bundle in clicks}
        for click in others:
            require(bundles.get(click["sha"], click["bundle"]) == click["bundle"], "not its sha")
        require(self.contacted <= self.traces, "a trace is in no pack")
        for path in (path for pattern in POSING for path in self.root.glob(pattern)):
            require(path in self.named, f"{path} poses as a record")
        self.head = max(clicks)[2] if clicks else None
        self.scenarios = set().union(*self.minted.values())

    def set_aside(self):
        """Drop the entries that count no more, and return their places."""
        parents, aside = {name: lines[0]["parents"] for name, lines in self.files.items()}, set()
        for name in reversed([*TopologicalSorter(parents).static_order()]):
            if name in self.files:
                header, *entries = self.files[name]
                kept = [e for n, e in enumerate(entries, 2) if not {(name, 0), (name, n)} & aside]
                self.files[name] = [header, *kept]
                aside |= named_by(kept)
        for name in {name for name, line in aside if line == 0} - self.files.keys():
            self.files[name] = [{"format": 1, "parents": []}]
        return aside

    def bytes_of(self, path):
        require((self.root / path).is_file(), f"{path} is missing")
        self.named.add(self.root / path)
        return (self.root / path).read_bytes()

    def read(self, kind, identity, path):
        """Return a stored file, which must match its id unless a purge rewrote it."""
        data = self.bytes_of(path)
        is_rewritten = {"path": path, "id": hash_bytes("object", data)} in self.purged("rewritten")
        require(is_rewritten or hash_bytes(kind, data) == identity, f"{path} has changed")
        return data

    def purged(self, key):
        return [row for purge in self.purges for row in purge[key]]

    def page(self, path):
        try:
            return yaml.safe_load(self.bytes_of(path))
        except yaml.YAMLError:
            raise Invalid(f"{path} has changed") from None

    def lines(self, data):
        return [json.loads(line) for line in data.splitlines()]

    def ledger_file(self, data):
        """Return a ledger file's header and entries, which in format 2 are in its archive."""
        header, *shown = self.lines(data)
        if header["format"] != 2:
            return [header, *shown]
        name = header["archive"]
        self.read("pack", name, f"stores/packs/{name}.zst")
        require(name in self.archives.entries, self.archives.faults.get(name, "not an archive"))
        require(shown == summary(self.archives.entries[name]), "not its archive's summary")
        return [header, *self.archives.entries[name]]

    def object(self, identity):
        path = f"stores/objects/{identity[:2]}/{identity}"
        if (self.root / path).exists() or identity not in self.archives.objects:
            return self.read("object", identity, path)
        name, data = self.archives.holders[identity], self.archives.objects[identity]
        archive = self.read("pack", name, f"stores/packs/{name}.zst")
        is_purged = hash_bytes("pack", archive) != name
        require(is_purged or hash_bytes("object", data) == identity, f"{identity} has another id")
        return data

    def pack(self, identity):
        if identity in self.archives.objects:
            return self.object(identity)
        return zstandard.decompress(self.read("pack", identity, f"stores/packs/{identity}.zst"))

    def packs(self, ids):
        return [line for identity in ids for line in self.pack(identity).splitlines()]

    def is_purged(self, path, identity):
        """Return whether a version of a file was purged, or was lost with a base that was."""
        if {"path": path, "id": identity} in self.purged("removed"):
            return True
        removed, seen = {row["id"] for row in self.purged("removed")}, set()
        while identity not in {*self.archives.objects, *seen} and identity in self.archives.lost:
            seen.add(identity)
            if (identity := self.archives.lost[identity]) in removed:
                return True
        return False

    def table(self, identity):
        rows = b"".join(map(self.object, json.loads(self.object(identity))["chunks"])).hex()
        return {rows[at : at + 64]: rows[at + 64 : at + 128] for at in range(0, len(rows), 128)}

    def follow(self, entry):
        """Verify every file that an entry names."""
        if "bundle" in entry:
            bundle, tree = (json.loads(self.object(entry[key])) for key in ("bundle", "tree"))
            withheld = {file["id"] for file in tree.values()}
            stored = {
                p: f for p, f in tree.items() if "git" not in f and not self.is_purged(p, f["id"])
            }
            withheld -= {file["id"] for file in stored.values()}
            for files in (tree, bundle.get("body", {}), bundle.get("derive", {})):
                for identity in {file["id"] for file in files.values()} - withheld:
                    self.object(identity)
        for commitment in entry.get("births", ()):
            if commitment["label"].startswith("world:"):
                self.table(commitment["value"])
        match entry["kind"]:
            case "mint" if "sheets" in entry:
                pairs = zip(entry["sheets"], entry["setups"], strict=True)
                self.minted[id(entry)] = [key for pair in pairs for key in self.sheet(entry, *pair)]
            case "mint":
                self.minted[id(entry)] = [
                    self.scenario(entry, s) for s in self.packs(entry["setups"])
                ]
            case "contact":
                self.contacted.update(self.table(entry["table"]).values())
                self.traces.update(hash_bytes("trace", line) for line in self.packs(entry["packs"]))
                self.packs(pack for group in entry["ad_hoc"] for pack in group["setups"])
                for blob in entry["blobs"]:
                    self.object(blob)
            case "set_aside":
                self.traces.update(hash_bytes("trace", line) for line in self.packs(entry["packs"]))
                self.named.update(
                    self.root / path for path in entry["pages"] if not path.startswith("scenarios/")
                )
            case "delta":
                self.packs(entry["deltas"])
            case "death" if entry["of"] == "candidate":
                path = f"graveyard/{entry['candidate']}-{entry['page'][:16]}.yaml"
                self.read("page", entry["page"], path)
            case "play":
                self.packs(entry["steps"])
                for blob in entry["blobs"]:
                    self.object(blob)
            case "residue" if entry["item"]["kind"] == "difference":
                require(json.loads(self.object(entry["item"]["object"]))["code"], "it has no code")
            case "residue":
                path = f"residue/{entry['residue']}.yaml"
                require(
                    hash_value("residue", self.page(path)) == entry["residue"],
                    f"{path} has changed",
                )

    def scenario(self, mint, setup):
        """Verify the page of one minted setup, and return its id."""
        value = {"hide": mint["hide"], "setup": json.loads(setup), "world": mint["world"]}
        identity = hash_value("scenario", value)
        path = f"scenarios/{identity}.yaml"
        shown = {key: part for key, part in value.items() if part or key == "setup"}
        if mint.get("pages", True):
            require(encode(self.page(path)) == encode(shown), f"{path} has changed")
        return identity

    def sheet(self, mint, identity, pack):
        """Verify one sheet of a mint, and return the ids of its scenarios."""
        frame = {"hide": mint["hide"], "world": mint["world"]}
        setups = list(map(json.loads, self.packs([pack])))
        ids = [hash_value("scenario", {**frame, "setup": setup}) for setup in setups]
        require(hash_bytes("sheet", "".join(ids).encode()) == identity, "not its pack's sheet")
        rows = [{"id": key[:12], "setup": setup} for key, setup in zip(ids, setups, strict=True)]
        shown = list(map(json.loads, self.bytes_of(f"scenarios/{identity}.jsonl").splitlines()))
        require(encode(shown) == encode([frame, *rows]), f"the sheet {identity} has changed")
        return ids

    def check_click(self, click, past, unproven):
        """Verify that a click follows from the entries in its past."""

        def earlier(kind, **fields):
            return [e for e in past if e["kind"] == kind and fields.items() <= e.items()]

        hatches = earlier("hatch", **{key: click[key] for key in ("candidate", "bundle", "parent")})
        require(hatches, "never hatched")
        kills = sorted([kill["pattern"], kill["why"]] for kill in hatches[0]["kills"])
        candidate = hash_value("candidate", [click["bundle"], click["parent"], kills])
        require(candidate == click["candidate"], "not that candidate")

        bundle, tree = (json.loads(self.object(click[key])) for key in ("bundle", "tree"))
        code = {f"{p}/{k}": v for p in ("body", "derive") for k, v in bundle.get(p, {}).items()}
        for file in tree.values():
            file.pop("git", None)
        require(code == {k: v for k, v in tree.items() if "/" in k}, "not its tree")
        if unproven:
            return
        require(not click["parent"] or earlier("sha_transition", sha=click["parent"]), "no parent")

        labels = {}
        for mint in earlier("mint"):
            for scenario in self.minted[id(mint)]:
                labels.setdefault(scenario, set()).add((mint["class"], tuple(mint["tags"])))
        require(labels and stamp(click["bundle"], labels) == click["sha"], "not its sha")

        may_differ = "samples" in bundle or "project" in bundle
        tables = click.get("samples", []) if may_differ else [click["table"]] * 2
        require(len(tables) >= bundle.get("samples", 2), "too few samples")
        for attempt, identity in enumerate(tables, 1):
            table, ran = self.table(identity), earlier("contact", table=identity, attempt=attempt)
            require(ran and all(table.get(s, UNKNOWN) != UNKNOWN for s in labels), "not run twice")

        live = live_commitments(past).values()
        held = (
            all(holds(bundle, hatch["place"], commitment) for commitment in live)
            for hatch in hatches
        )
        require(any(held), "lacks a live commitment")
        after = [
            (commitment["label"], commitment["value"])
            for commitment in live_commitments([*past, click]).values()
        ]
        names = [
            (f"name:{n}", kind) for kind, group in bundle.get("names", {}).items() for n in group
        ]
        claims = [(statement["id"], statement) for statement in statements(bundle)]
        require(all(commitment in after for commitment in names + claims), "no birth")
