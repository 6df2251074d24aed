// What a link opens: a sheet for each kind of id. Each gives its kind, title and body.
"use strict";

const command = (text) => html("p.run", html("code", `physics ${text}`));
const copyOut = (id) => command(`checkout ${id} --to ../physics-${id}`);
const leftOut = (id) => html("p.quiet", "This page does not hold it. To read it: ", html("code", `physics show ${id}`));
const part = (title, content) => content && [html("h3", title), content];
const idList = (ids) => ids && html("p", joined(ids.map(idLink), " "));

function facts(pairs) {
  const known = Object.entries(pairs).filter(([, value]) => value);
  return html("dl", known.map(([name, value]) => html("div", html("dt", name), html("dd", value))));
}

function diffView(id, diff) {
  if (diff === undefined) return leftOut(id);
  if (!diff) return html("p.quiet", "Its files are its parent's.");
  const lines = diff.replace(/\n$/, "").split("\n");
  const rows = [];
  let owed = 0; // lines of the hunk, counted once for each side: inside one, "--- x" is a removal
  lines.forEach((line, number) => {
    const hunk = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/.exec(line);
    if (line.startsWith("\\")) {
      rows.push(html("div.hunk", line));
    } else if (owed > 0) {
      owed -= line[0] === " " ? 2 : 1;
      rows.push(html(`div.${{ "+": "added", "-": "gone" }[line[0]] ?? "same"}`, line.slice(1)));
    } else if (hunk) {
      owed = Number(hunk[1] ?? 1) + Number(hunk[2] ?? 1);
      rows.push(html("div.hunk", line));
    } else if (line.startsWith("+++ ")) {
      const [before, after] = [lines[number - 1], line].map((side) => side.slice(4));
      const note = before === "/dev/null" ? " new" : after === "/dev/null" ? " removed" : "";
      rows.push(html("div.file", (after === "/dev/null" ? before : after).slice(2), quiet(note)));
    } else if (!line.startsWith("--- ")) {
      rows.push(html("div.file", line));
    }
  });
  return [html("div.diff", { tabindex: 0 }, rows), owed > 0 && html("p.quiet", "The diff is cut here.")];
}

async function deltaView(id) {
  const delta = await detailsOf(id);
  if (!delta) return leftOut(id);
  const subject = await detailsOf(delta.scenario);
  return [
    html("pre.detail", delta.detail),
    delta.scenario && [html("h4", subject?.kind ?? "scenario", " ", idLink(delta.scenario)), subject && html("pre", subject.setup)],
    delta.trace && [html("h4", "trace ", idLink(delta.trace)), await timeline(delta.trace, delta.event)],
    delta.printed && [html("h4", "printed"), html("pre", delta.printed)],
  ];
}

/** List the deltas that cite one claim. Each is drawn when it is opened. */
function objection({ cites, says, count: total, first }, previous) {
  function fold(id, place) {
    const body = html("div");
    const ontoggle = async () => fill(body, await deltaView(id));
    const open = place === 0 && !previous ? "" : null;
    return html("details.delta", { ontoggle, open }, html("summary", "delta ", idLink(id)), body);
  }
  return html("article.objection",
    html("h4", claimLink(cites), html("span.says", says), html("span.total", count(total, "delta"))),
    first.map(fold),
    total > first.length && html("p.quiet", `and ${numbers.format(total - first.length)} more`));
}

function candidateParts(id, candidate, more) {
  const kills = candidate.kills.map(({ pattern, why }) => html("li", html("code", pattern), " ", why));
  return [
    facts({ ...more, parent: candidate.parent && idLink(candidate.parent) }),
    part("Declared deaths", kills.length > 0 && html("ul", kills)),
    part("Diff", diffView(id, candidate.diff)),
    part("Deltas", paged(candidate.deltas, 10, objection)),
  ];
}

function scenarioSheet(id, scenario) {
  const selecting = liveClaims().filter((claim) => claim.selector in scenario.selectors);
  const row = (claim) => html("p", claimLink(claim.id), " ", !scenario.selectors[claim.selector] && quiet("if its condition holds"));
  return [scenario.kind, scenario.kind === "setup" ? "A setup that is not frozen" : "A frozen setup", [
    facts({ world: scenario.world, class: scenario.kind === "scenario" && scenario.class, tags: scenario.tags.join(", "), hidden: scenario.hide.join(", ") }),
    html("pre", scenario.setup),
    part("Selected by", paged(selecting, 20, row, { empty: "No live claim." })),
    part("Some deltas on it", idList(scenario.deltas)),
    command(`show ${id}`),
  ]];
}

const SHEETS = {
  candidate: (id, candidate) => [candidate.buried ? "grave" : "candidate", candidate.message || "No message", [
    candidateParts(id, candidate, {
      [candidate.buried ? "buried" : "hatched"]: byline(candidate),
      "killed by": candidate.buried && killers(candidate.deltas.map(({ cites }) => cites)),
      "clicked to": candidate.sha && idLink(candidate.sha),
    }),
    copyOut(id),
  ]],
  async sha(id, sha) {
    const candidate = await detailsOf(sha.candidate);
    const about = { clicked: byline(sha), passed: count(sha.scenarios, "scenario"), candidate: idLink(sha.candidate) };
    return [id === overview.head ? "head sha" : "sha", candidate?.message || "No message",
      [candidate ? candidateParts(id, candidate, about) : facts(about), copyOut(id)]];
  },
  delta: async (id, delta) => ["delta", delta.says, [
    facts({ cites: claimLink(delta.cites), class: delta.class }),
    await deltaView(id),
    part("Seen on", idList(delta.candidates)),
    command(`show ${id}`),
  ]],
  scenario: scenarioSheet,
  setup: scenarioSheet,
  trace: async (id, trace) => ["trace", count(trace.length, "event"), [await timeline(id, null), command(`show ${id}`)]],
  blob: (id, blob) => ["blob", count(blob.bytes, "byte"), [picture(id, blob), command(`show ${id}`)]],
  residue: (id, item) => ["residue", `Met ${count(item.count, "time")}`,
    [facts({ kind: item.about }), html("pre", item.text),
      command(item.about === "difference" ? `pin ${id}` : `residue --like ${id}`)]],
};

async function sheetOfId(id) {
  const found = await detailsOf(id);
  return found ? SHEETS[found.kind](id, found) : ["id", "Not in this page", leftOut(id)];
}

function sheetOfClaim(label) {
  const claim = overview.claimsById.get(label);
  if (!claim) return ["claim", label ?? "uncitable", html("p.quiet", "The record does not know it.")];
  const happening = (each) => html("li",
    "why" in each ? badge("died", "bad") : badge("born", "good"), " ",
    each.sha && ["in ", idLink(each.sha), " · "], html("span.byline", byline(each)),
    each.why && html("blockquote", each.why));
  const groups = "selector" in claim ? overview.watching.filter((group) => group.at_most[claim.selector]) : [];
  const watched = (group) => html("tr",
    html("th", html("a", { href: `#group=${overview.watching.indexOf(group)}` }, group.name)), watchCell(group, claim.selector));
  const graves = overview.graves.filter((grave) => grave.cites.includes(label));
  const grave = ({ id, message }) => html("p", idLink(id), " ", message);
  const kept = ({ born, source }) => html("div", html("p", "As it was in ", idLink(born)), source && html("pre", source));
  return [claim.kind ?? "claim", [label ?? "uncitable", " ", standing(claim)], [
    claim.statement ? html("pre", claim.statement.join("\n")) : html("p", claim.says),
    part("Kept versions, which run from the store", paged(claim.kept ?? [], 10, kept)),
    part("Life", paged(claim.life.toReversed(), 10, happening, { into: html("ul.life") })),
    part("Selects", groups.length > 0 && html("table", groups.map(watched))),
    part(`Objected to ${count(graves.length, "grave")}`, paged(graves, 10, grave)),
  ]];
}

async function sheetOfGroup({ name, size, examples }) {
  const example = async (id) => [html("h4", idLink(id)), html("pre", (await detailsOf(id))?.setup)];
  return [count(size, "scenario"), name, [
    await Promise.all(examples.map(example)),
    size > examples.length && html("p.quiet", `and ${numbers.format(size - examples.length)} more in scenarios/`),
  ]];
}
