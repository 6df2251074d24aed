"""The compliance report as a page of Markdown."""

from collections.abc import Iterator, Mapping

from .report import Document

# One fault tends to repeat on every shard, or in every mutant. The gate's own report has them all.
FAULTS_SHOWN = 3


def verdict(compliance: Document) -> str:
    """Return one line on how a run went, and on whether it is only advisory."""
    rows = compliance["obligations"]
    tally = f"{sum(row['satisfied'] for row in rows)} of {len(rows)} obligations are satisfied"
    if compliance["accepted"]:
        return f"Accepted: {tally}."
    advice = " This profile is advisory: only merge accepts an engine."
    outcome = "Passed" if compliance["passed"] else "Failed"
    return f"{outcome}: {tally}.{advice if compliance['standing'] == 'advisory' else ''}"


def summary(compliance: Document, reports: Mapping[str, Document | None]) -> str:
    """Return the Markdown page: the verdict, a table of obligations, and the first faults."""
    lines = [
        f"# Magicka gates: {compliance['profile']} ({compliance['standing']})",
        "",
        verdict(compliance),
        *identity_lines(reports.get("provenance")),
        "",
        "| Gate | Obligation | Floor | Measured | Standing |",
        "| --- | --- | --: | --: | --- |",
        *map(table_row, compliance["obligations"]),
        *(line for report in reports.values() if report for line in failure_lines(report)),
    ]
    return "\n".join(lines) + "\n"


def identity_lines(provenance: Document | None) -> Iterator[str]:
    """Yield the lines that give the sha, the Merkle root and each engine's hash."""
    if provenance:
        yield ""
        yield f"- Sha: `{provenance['sha'] or 'none'}`"
        yield f"- Merkle root: `{provenance['merkle_root'] or 'none'}`"
        for engine, digest in provenance["engines"].items():
            yield f"- {engine.capitalize()}: `{digest}`"


def table_row(row: Document) -> str:
    """Return one obligation as a row of the Markdown table."""
    unsatisfied = "**unsatisfied**" if row["present"] else "**unsatisfied: did not run**"
    cells = [
        f"[{row['gate']}]({row['artifact']})" if row["present"] else row["gate"],
        row["obligation"],
        number(row["floor"]),
        number(row["measured"]),
        "satisfied" if row["satisfied"] else unsatisfied,
    ]
    return f"| {' | '.join(cells)} |"


def number(value: float | None) -> str:
    """Format an integer with separators, a float to three digits, and None as nothing."""
    if value is None:
        return ""
    return f"{value:,}" if isinstance(value, int) else f"{value:.3g}"


def failure_lines(report: Document) -> Iterator[str]:
    """Yield the lines on a report's first faults and its narrowed mismatch, if it has any."""
    if faults := report["faults"]:
        yield from ("", f"## {report['report']}", "", "```", *faults[:FAULTS_SHOWN], "```")
    if narrowed := report.get("narrowed"):
        yield from ("", f"Narrowed to {narrowed['place']}. To freeze it: `{narrowed['mint']}`")
