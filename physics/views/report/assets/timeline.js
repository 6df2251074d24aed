// A trace as a timeline: a strip of all its events, over a list of those near the fault.
"use strict";

const EVENTS_BEFORE = 6, EVENTS_AFTER = 3, EVENTS_AT_AN_END = 5;
const EVENT_KINDS = ["act", "value", "utterance"];

const clock = (at) => String(Number(at.toPrecision(10)));

function picture(id, blob) {
  return blob?.png && html("img", { src: `data:image/png;base64,${blob.png}`, alt: `Image ${id}` });
}

/** Draw a trace. `fault` is the number of the offending event, or null. */
async function timeline(id, fault) {
  const trace = await detailsOf(id);
  if (!trace) return leftOut(id);
  const { events } = trace;
  const blobs = new Map(await Promise.all(events.map(async ({ blob }) => [blob, await detailsOf(blob)])));
  const timed = events.some((event) => "at" in event);
  const row = ({ number, at, kind, name, text, blob }) =>
    html(`li.event.${kind}.${number === fault ? "fault" : ""}`,
      html("span.number", `#${number}`),
      timed && html("span.at", at !== undefined && `t ${clock(at)}`),
      html("span.what",
        quiet(kind), " ", name && [html("b", name), " "], text && html(kind === "utterance" ? "q" : "code", text),
        number === fault && [" ", badge("at fault", "bad")],
        blob && html("span.blob", picture(blob, blobs.get(blob)), idLink(blob))));

  const near = fault === null
    ? (n) => n < EVENTS_AT_AN_END || n >= trace.length - EVENTS_AT_AN_END
    : (n) => n >= fault - EVENTS_BEFORE && n <= fault + EVENTS_AFTER;
  const lastImage = events.findLast((event) => event.number <= (fault ?? Infinity) && blobs.get(event.blob)?.png);
  const isShown = (event) => near(event.number) || event === lastImage;
  return html("div.timeline",
    events.length > 1 && strip(trace, fault),
    html("ol", folded(events, 0, trace.length, isShown, row),
      html("li.ending", html("b", trace.ending), trace.out !== null && html("pre", trace.out))));
}

/** Return rows for the events from `start` up to `end`, with a button for each hidden run. */
function folded(events, start, end, isShown, row) {
  const rows = [];
  let next = start;
  function gap(until) {
    const [from, text] = [next, count(until - next, "event")];
    const hidden = events.filter(({ number }) => number >= from && number < until);
    if (!hidden.length) return html("li.gap", `${text}, not in this page`);
    function onclick({ target }) {
      const opened = folded(hidden, from, until, () => true, row);
      target.parentNode.replaceWith(...opened);
      Object.assign(opened[0], { tabIndex: -1 }).focus({ preventScroll: true });
    }
    return html("li.gap", html("button", { type: "button", onclick }, `Show ${text}`));
  }
  for (const event of events.filter(isShown)) {
    if (event.number > next) rows.push(gap(event.number));
    rows.push(row(event));
    next = event.number + 1;
  }
  return next < end ? [...rows, gap(end)] : rows;
}

/** Draw a lane for each kind of event, along the world's own time if every event has one. */
function strip({ events }, fault) {
  const timed = events.every((event) => "at" in event) && events.some(({ at }) => at !== events[0].at);
  const place = (event) => (timed ? event.at : event.number);
  const [start, end] = [Math.min(...events.map(place)), Math.max(...events.map(place))];
  const x = (event) => (place(event) - start) / (end - start);
  const kinds = EVENT_KINDS.filter((kind) => events.some((event) => event.kind === kind));
  const y = (kind) => percent((kinds.indexOf(kind) + 0.5) / kinds.length);
  const label = (value) => quiet(timed ? `t ${clock(value)}` : `#${value}`);
  const unseen = (event, n) => n > 0 && event.number > events[n - 1].number + 1 && svg("rect.unseen",
    { x: percent(x(events[n - 1])), width: percent(Math.max(0, x(event) - x(events[n - 1]))), height: "100%" });
  const dot = (event) => svg(`circle.${event.kind}`, { cx: percent(x(event)), cy: y(event.kind), r: 3 },
    svg("title", `#${event.number} ${event.name ?? ""} ${event.text ?? ""}`));
  const mark = (event) => svg("g.fault",
    svg("line", { x1: percent(x(event)), x2: percent(x(event)), y1: 0, y2: "100%" }),
    svg("circle", { cx: percent(x(event)), cy: y(event.kind), r: 6 }));
  return html("div.strip", { "aria-hidden": true },
    html("div.scale", kinds.map((kind) => quiet(kind))),
    svg("svg", { height: 20 * kinds.length },
      events.map(unseen),
      kinds.map((kind) => svg("line", { x1: 0, x2: "100%", y1: y(kind), y2: y(kind) })),
      events.map(dot), events.filter(({ number }) => number === fault).map(mark)),
    html("div.axis", label(start), label(end)));
}
