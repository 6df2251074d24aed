// Totals over time, as step charts that the pointer and the arrow keys read off.
"use strict";

function drawGrowth(section) {
  const points = overview.growth;
  const charts = [["scenarios", "scenario"], ["claims", "live claim"], ["graves", "grave"]];
  fill(section.querySelector(".charts"),
    points.length > 1 ? charts.map((names) => chart(points, ...names)) : html("p.card.empty", "No total changed."));
}

function chart([before, ...points], key, noun) {
  const [start, end] = [points[0].time, points.at(-1).time];
  const most = points.reduce((top, point) => Math.max(top, point[key]), before[key]);
  const x = (point) => 0.03 + 0.94 * (end > start ? (point.time - start) / (end - start) : 0.5);
  const y = (point) => 1 - point[key] / (most || 1);
  const steps = `M0 ${y(before)}${points.map((point) => `H${x(point)}V${y(point)}`).join("")}H1`;
  const at = (point) => ({ cx: percent(x(point)), cy: percent(y(point)) });

  const [figure, moment, cursor] = [html("b"), html("span.quiet"), svg("g")];
  const plot = sliding(`${noun}s over time`, points.map(x), (place) => {
    const here = points[place];
    fill(figure, count(here[key], noun));
    fill(moment, key === "claims" && here.died > 0 && `${numbers.format(here.died)} died · `, when(here.time));
    fill(cursor, svg("circle.cursor", { ...at(here), r: 3.5 }));
    return `${figure.textContent}, ${moment.textContent}`;
  },
    svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" },
      svg("path.area", { d: `${steps}V1H0Z` }), svg("path.steps", { d: steps })),
    cursor,
    key === "claims" && points.filter((each) => each.died).map((each) => svg("circle.died", { ...at(each), r: 4.5 })));

  const hours = (end - start) / 3_600_000;
  const tick = new Intl.DateTimeFormat(undefined,
    hours > 24 ? { dateStyle: "medium" } : { timeStyle: hours > 0.1 ? "short" : "medium", hourCycle: "h23" });
  return html(`figure.card.${key}`,
    html("figcaption", figure, moment),
    html("div.scale", quiet(numbers.format(most)), quiet("0")), plot,
    html("div.axis", quiet(tick.format(start)), quiet(tick.format(end))));
}

/** Make a plot with points at these shares of its width. `show` marks one and returns its text. */
function sliding(label, shares, show, ...drawn) {
  let place;
  function point(to) {
    place = Math.max(0, Math.min(shares.length - 1, to));
    plot.setAttribute("aria-valuenow", place);
    plot.setAttribute("aria-valuetext", show(place));
  }
  function onpointermove({ clientX }) {
    const { left, width } = plot.getBoundingClientRect();
    point(shares.findLastIndex((share) => share <= (clientX - left) / width));
  }
  function onkeydown(event) {
    const to = { ArrowLeft: place - 1, ArrowRight: place + 1, Home: 0, End: Infinity }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    point(to);
  }
  const slider = { role: "slider", tabindex: 0, "aria-label": label, "aria-valuemax": shares.length - 1 };
  const plot = svg("svg.plot", { ...slider, onpointermove, onkeydown, onpointerleave: () => point(Infinity) }, drawn);
  point(Infinity);
  return plot;
}
