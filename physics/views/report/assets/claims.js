// Claims side by side: what each killed, and what each watches.
"use strict";

const standing = (claim) => claim.standing !== "live" && badge(claim.standing, claim.standing === "dead" ? "bad" : "");
const liveClaims = () => overview.claims.filter((claim) => "selector" in claim);

function drawKills(section) {
  const killing = overview.claims.filter((claim) => claim.graves);
  const row = (claim) => {
    const part = (name, graves) => html(`span.${name}`, { style: { width: percent(graves / killing[0].graves) } });
    return html("div.row.kill",
      html("span", claimLink(claim.id), " ", standing(claim), html("span.says", claim.says)),
      html(`span.bar.${colourOf(claim.id)}`, part("alone", claim.alone), part("shared", claim.graves - claim.alone)),
      html("span.total",
        html("a", { href: filtered("graveyard", claim.id ? { claim: claim.id } : {}) }, count(claim.graves, "grave")),
        `, ${numbers.format(claim.alone)} alone`));
  };
  const idle = liveClaims().filter((claim) => !claim.graves).length;
  fill(section.querySelector(".rows"),
    paged(killing, 8, row, { empty: "No graves." }),
    killing.length > 0 && idle > 0 && html("p.empty", `${count(idle, "live claim")} killed nothing.`));
}

function watchCell(group, selector) {
  const [certain, atMost] = [group.certain[selector], group.at_most[selector]];
  if (!atMost) return html("td.none", { "aria-label": "none" }, "·");
  const text = `${certain < atMost ? "≤ " : ""}${numbers.format(atMost)}`;
  return html(certain === group.size ? "td.all" : "td.some", html("span", text));
}

function drawWatching(section) {
  const groups = overview.watching;
  const heading = (group, place) => html("th", { scope: "col" },
    html("a", { href: `#group=${place}` }, group.name), quiet(numbers.format(group.size)));
  const row = (claim) => html("tr",
    html("th", { scope: "row" }, claimLink(claim.id)), groups.map((group) => watchCell(group, claim.selector)));
  const unselected = () => groups.some((group) => group.unselected) && html("tfoot", html("tr",
    html("th", { scope: "row" }, "selected by no claim"),
    groups.map((group) => html("td", group.unselected > 0 && badge(numbers.format(group.unselected), "bad")))));
  const claims = liveClaims().sort((one, other) => (one.id < other.id ? -1 : 1));
  filtering(section, claims, (claim) => `${claim.id} ${claim.says}`, (passing) => {
    const into = html("tbody");
    const table = html("table", html("thead", html("tr", html("td"), groups.map(heading))), into, unselected());
    return paged(passing, 15, row, { into, around: html("div.scrolls", table), empty: "No live claims." });
  });
}
