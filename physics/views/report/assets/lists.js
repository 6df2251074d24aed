// The graveyard and the ledger: long lists under a form of filters.
"use strict";

/** Return a test for rows that have every word of a query. A whole id matches its short form. */
function matcher(query) {
  const words = query.toLowerCase().replace(/\b([0-9a-f]{12})[0-9a-f]+/g, "$1").match(/\S+/g) ?? [];
  return (text) => words.every((word) => text.includes(word));
}

function offer(select, values) {
  const distinct = [...new Set(values)].filter(Boolean).sort();
  for (const value of distinct) select.append(Object.assign(html("option", value), { value }));
}

/** Call `show` with the rows that the section's form lets through, now and whenever it changes. */
function filtering(section, rows, textOf, show) {
  const form = section.querySelector("form");
  const { claim, seat } = form.elements;
  if (claim) offer(claim, rows.flatMap((row) => row.cites));
  if (seat) offer(seat, rows.map((row) => row.seat));
  const status = form.appendChild(html("output"));
  function update() {
    const only = Object.fromEntries(new FormData(form));
    const matches = matcher(only.q);
    const from = only.from ? new Date(`${only.from}T00:00`) : -Infinity;
    const to = only.to ? new Date(`${only.to}T24:00`) : Infinity;
    const passing = rows.filter((row) =>
      (!only.kind || row.kind === only.kind) &&
      (!only.seat || row.seat === only.seat) &&
      (!only.claim || row.cites.includes(only.claim)) &&
      !(row.time < from || row.time >= to) &&
      (!only.q || matches((row.text ??= textOf(row).toLowerCase()))));
    const [some, all] = [passing.length, rows.length].map(numbers.format);
    fill(status, some === all ? `all ${all}` : `${some} of ${all}`);
    fill(section.querySelector(".rows"), show(passing));
  }
  form.addEventListener("input", update);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.hidden = !rows.length;
  update();
}

/** These graves pass the graveyard's filters, and the keys j and k step through them. */
let listedGraves = [];

function graveRow(grave) {
  return html("div.row.grave",
    idLink(grave.id),
    html("span.message", grave.message || quiet("no message")),
    killers(grave.cites),
    html("span.byline", byline(grave)));
}

function drawGraveyard(section) {
  const textOf = (grave) => [grave.id, grave.parent, grave.message, grave.seat, ...grave.cites].join(" ");
  filtering(section, overview.graves, textOf, (graves) => {
    listedGraves = graves;
    return paged(graves, 12, graveRow, { empty: "No graves." });
  });
}

function entryRows({ file, kind, line }, previous) {
  const named = ([of, text]) => (of === "id" ? idLink(text) : claimLink(text));
  const heading = previous?.file !== file && html("div.command",
    html("span", html("b", file.command), " ", html("a.id", { href: filtered("ledger", { q: file.id }) }, file.id)),
    html("span.byline", byline(file)));
  const parts = line.map((part) => (Array.isArray(part) ? named(part) : part));
  return [heading, html("div.row.entry", html(`span.kind.${kind}`, kind), html("span", parts))];
}

function drawLedger(section, files) {
  const entries = files.flatMap((file) =>
    file.entries.map(([kind, line, cites]) => ({ file, kind, line, cites, seat: file.seat, time: file.time })));
  const textOf = ({ file, kind, line, cites }) => {
    const words = line.map((part) => (Array.isArray(part) ? part[1] : part)).join("");
    return [file.id, file.command, file.seat, kind, words, ...cites].join(" ");
  };
  filtering(section, entries, textOf, (passing) => paged(passing, 25, entryRows, { empty: "No entries." }));
}
