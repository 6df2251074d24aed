"""Assemble the report: one HTML file that holds the data, the styles and the scripts."""

import gzip
import json
from base64 import b64encode
from collections import Counter
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

import jinja2
from markupsafe import Markup

from physics.core.causes import others_line
from physics.core.encoding import Json
from physics.core.ids import short
from physics.core.state import Kind
from physics.core.storage import layout
from physics.core.storage.store import Store
from physics.core.words import escape_controls, pluralize, truncate
from physics.inputs.changes import Folder
from physics.inputs.working import working_bundle
from physics.views.deltas import NAMED_OF_A_CLAIM, open_deltas, with_one_cause
from physics.views.lines import one_line
from physics.views.listings import time_of
from physics.views.report import attention, history
from physics.views.report.claims import Claims
from physics.views.report.details import Details, residue_text
from physics.views.report.record import Record, maybe_short

ASSETS = Path(__file__).with_name("assets")
SCRIPTS = ("dom", "lists", "lineage", "growth", "bounds", "claims", "timeline", "sheets", "main")

SURVIVORS = 8
"""This many of the graves that one death frees are named."""


def render_report(working: Folder, store: Store, since: str | None) -> tuple[bytes, str]:
    """Return the report's page and its headline. The same workspace gives the same bytes.

    With `since`, a git revision, it covers only what was recorded after that.
    """
    content = _content(Record(store, since), working)
    return _render(content).encode(), str(content["headline"])


def _content(record: Record, working: Folder) -> Json:
    """Gather every value that the page's template needs."""
    claims = Claims(record)
    root = record.store.root
    deaths = attention.deaths(record)
    bundle, _ = working_bundle(working, record.store)
    deltas = open_deltas(bundle, record.store, record.is_new)
    residue = attention.open_residue(record)
    watching = claims.scenario_groups()
    growth = history.growth(record)
    graves = history.graves(record)
    details = Details(record, claims)
    details.gather(
        [delta for group in deltas.values() for delta in group[:NAMED_OF_A_CLAIM]],
        [example for group in watching for example in group["examples"]],
        [grave for death in deaths for grave in death.survivors[:SURVIVORS]],
    )
    overview = {
        "head": maybe_short(record.state.head),
        "graves": graves,
        "lineage": history.lineage(record),
        "growth": growth,
        "bounds": history.bound_series(record),
        "claims": claims.listing(),
        "watching": [{**g, "examples": list(map(short, g["examples"]))} for g in watching],
    }
    blocks: Json = {"overview": overview, "ledger": history.ledger(record)}
    # The details go in sixteen blocks, so that a link unpacks only one.
    for identity, detail in details.by_id.items():
        blocks.setdefault(f"ids-{identity[0]}", {})[identity] = detail
    return {
        "name": next(up.name for up in (root, root.parent) if up.name != layout.PROJECT_WORKSPACE),
        "record": record,
        "has_bounds": bool(overview["bounds"]),
        "headline": _headline(deaths, sum(map(len, deltas.values())), sum(map(len, residue))),
        "span": sorted(record.new, key=time_of),
        "seats": sorted({entry.seat for entry in record.new} - {""}),
        "figures": {
            "shas": len({click["sha"] for click in record.newest(record.clicks)}),
            "graves": len(graves),
            "claims": growth[-1]["claims"],
            "scenarios": growth[-1]["scenarios"],
            "minted": growth[-1]["scenarios"] - growth[0]["scenarios"],
        },
        "deaths": deaths,
        "deltas": with_one_cause(deltas),
        "says": claims.says,
        "residue": residue,
        "is_full": details.is_full,
        "blocks": {name: _packed(block) for name, block in blocks.items()},
    }


def _headline(deaths: Sequence[attention.Deaths], deltas: int, residue: int) -> str:
    """Say how many deaths, open deltas and items of residue need a person."""
    kinds = Counter(dead.kind for group in deaths for dead in group.dead)
    kinds += Counter(claim=sum(group.test_count for group in deaths))
    dead = [pluralize(kinds[kind], kind) for kind in sorted(kinds)]
    sentences = []
    if len(dead) > 1:
        sentences.append(f"{', '.join(dead[:-1])} and {dead[-1]} died.")
    elif dead:
        sentences.append(f"{dead[0]} died.")
    if deltas:
        sentences.append(f"{pluralize(deltas, 'delta is', 'deltas are')} open.")
    if residue:
        sentences.append(f"{pluralize(residue, 'item waits', 'items wait')} in residue.")
    return " ".join(sentences) or "Nothing needs a person."


def _packed(value: Json) -> Markup:
    """Compress a value into Base64, which has no character that could end a script element."""
    data = json.dumps(value, separators=(",", ":"), allow_nan=False).encode()
    return Markup(b64encode(gzip.compress(data, 6, mtime=0)).decode())


def _render(content: Mapping[str, Json]) -> str:
    """Fill in the template, under a policy that allows only the page's own scripts and styles."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: escape_controls(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "short": short,
        "others_line": others_line,
        "counted": pluralize,
        "cut": truncate,
        "one_line": one_line,
        "moment": time_of,
        "residue_text": residue_text,
        "quoted": lambda text: quote(text, safe="", errors="replace"),
    }
    style = _asset("report.css")
    scripts = [_asset(f"{name}.js") for name in SCRIPTS]
    policy = (
        f"default-src 'none'; style-src {_policy_hash(style)}; img-src data:;"
        f" script-src {' '.join(map(_policy_hash, scripts))}; base-uri 'none'; form-action 'none';"
        " require-trusted-types-for 'script'"
    )
    limits = {"open_of_a_claim": NAMED_OF_A_CLAIM, "survivors_named": SURVIVORS}
    return environment.get_template("page.html").render(
        **content, **limits, kinds=list(Kind), style=style, scripts=scripts, policy=policy
    )


def _asset(name: str) -> Markup:
    """Return the text of one of the page's own files, marked as needing no escapes."""
    return Markup((ASSETS / name).read_text(encoding="utf-8"))


def _policy_hash(asset: str) -> str:
    """Return the hash by which a Content-Security-Policy names an inline script or style."""
    return f"'sha256-{b64encode(sha256(asset.encode()).digest()).decode()}'"
