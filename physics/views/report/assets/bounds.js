// Each bound over the lineage: what each sha measured, under the limit that it had.
"use strict";

function drawBounds(section) {
  fill(section.querySelector(".charts"), overview.bounds.map(boundChart));
}

function boundChart({ id, says, points }) {
  const values = points.flatMap(({ number, limit }) => [number, limit ?? number]);
  const [least, most] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
  const x = (place) => 0.03 + 0.94 * (points.length > 1 ? place / (points.length - 1) : 0.5);
  const y = (value) => 0.05 + 0.9 * (most > least ? (most - value) / (most - least) : 0.5);
  const steps = (key) => `M0 ${y(points[0][key])}${points.map((each, n) => `H${x(n)}V${y(each[key])}`).join("")}H1`;
  const at = (place) => ({ cx: percent(x(place)), cy: percent(y(points[place].number)) });
  const figures = new Intl.NumberFormat("en", { maximumSignificantDigits: 12 });

  const [figure, about, cursor] = [html("b"), html("span.quiet"), svg("g")];
  const plot = sliding(`${id} over the lineage`, points.map((_, place) => x(place)), (place) => {
    const { number, sha, message } = points[place];
    fill(figure, claimLink(id), " ", figures.format(number));
    fill(about, idLink(sha), " ", message);
    fill(cursor, svg("circle.cursor", { ...at(place), r: 3.5 }));
    return `${figure.textContent}, ${about.textContent}`;
  },
    svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" },
      points.every(({ limit }) => limit !== null) && svg("path.steps.limit", { d: steps("limit") }),
      svg("path.steps", { d: steps("number") })),
    cursor,
    points.map(({ died }, place) => died && svg("circle.died", { ...at(place), r: 4.5 })));

  return html("figure.card.bound", { title: says },
    html("figcaption", figure, about),
    html("div.scale", quiet(figures.format(most)), quiet(figures.format(least))), plot,
    html("div.axis", quiet(`from ${figures.format(points[0].number)}`), quiet(count(points.length, "sha"))));
}
