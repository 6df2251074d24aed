// The lineage: a row for each click, joined by rails, with its graves hanging below it.
"use strict";

const LANE_PX = 18, RAILS_PX = 144, NODE_Y = 18, BEND_PX = 14;
const GRAVES_NAMED = 4, STONES = 200;

function drawLineage(section) {
  const lanes = overview.lineage.reduce((most, node) => Math.max(most, node.lane + 1), 1);
  const gap = Math.min(LANE_PX, RAILS_PX / lanes);
  const x = (lane) => LANE_PX / 2 + lane * gap;
  const card = section.querySelector(".card");
  card.style.setProperty("--rails", `${x(lanes - 1) + LANE_PX}px`);
  fill(card, paged(overview.lineage, 15, (node) => nodeRow(node, x), { empty: "No click and no grave." }));
}

function nodeRow(node, x) {
  const title = node.id
    ? html("p.title",
      idLink(node.id), html("span.message", node.message),
      node.head && badge("head", "good"),
      node.again && badge("an earlier sha again"),
      node.old && badge("before this report"),
      node.born > 0 && badge(`+${count(node.born, "claim")}`),
      node.died > 0 && badge(count(node.died, "death"), "bad"),
      html("span.byline", count(node.scenarios, "scenario"), " · ", byline(node)))
    : html("p.title", quiet("Before the first sha"));
  return html("div.node", { style: { "--lane": `${x(node.lane)}px` } }, rails(node, x), title, hanging(node));
}

function rails(node, x) {
  const line = (lane, y1, y2) => svg("line", { x1: x(lane), x2: x(lane), y1, y2 });
  const bend = ([from, to]) =>
    svg("path", { d: `M${x(from)} 0C${x(from)} ${BEND_PX / 2} ${x(to)} ${BEND_PX / 2} ${x(to)} ${BEND_PX}` });
  const tone = node.died ? "bad" : node.id && !node.old ? "good" : "";
  return [
    svg("svg.rails", { "aria-hidden": true },
      node.continues && line(node.lane, 0, NODE_Y),
      node.edges.map(([from]) => line(from, from === node.lane ? NODE_Y : 0, "100%")),
      svg(`circle.${tone}`, { cx: x(node.lane), cy: NODE_Y, r: node.head ? 7 : 5.5 })),
    svg("svg.bends", { "aria-hidden": true }, node.edges.map(bend)),
  ];
}

/** Draw a grave as a mark for the pointer. The link beside it serves the keyboard. */
function stone({ id, message, cites }) {
  const title = `${id} ${message}`;
  const look = cites ? colourOf(cites[0]) : "undecided";
  return html(`a.stone.${look}`, { href: `#${id}`, title, tabindex: -1, "aria-hidden": true });
}

function hanging(node) {
  const graves = node.graves.map((place) => overview.graves[place]);
  const named = (each) => html("li",
    stone(each), idLink(each.id), html("span.message", each.message),
    each.cites ? killers(each.cites) : quiet("neither clicked nor buried"));
  const field = (tries, ...caption) => html("li.field",
    html("span.stones", tries.slice(0, STONES).map(stone), tries.length > STONES && quiet("…")),
    html("span.caption", caption));

  const toll = new Map();
  for (const cites of graves.flatMap((grave) => grave.cites)) toll.set(cites, (toll.get(cites) ?? 0) + 1);
  const cited = [...toll.keys()].sort((one, other) => toll.get(other) - toll.get(one));
  const link = (section, filters, text) => html("a", { href: filtered(section, { ...filters, q: node.id ?? "" }) }, text);
  const { undecided } = node;
  return html("ul.hanging",
    graves.length <= GRAVES_NAMED
      ? graves.map(named)
      : field(graves, link("graveyard", {}, count(graves.length, "grave")), killers(cited)),
    undecided.length <= GRAVES_NAMED
      ? undecided.map(named)
      : field(undecided, link("ledger", { kind: "hatch" }, `${count(undecided.length, "candidate")}, neither clicked nor buried`)));
}
