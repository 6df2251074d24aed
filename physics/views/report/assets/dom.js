// Building elements. Text enters the page only through `fill`, and never as markup.
"use strict";

const STEERING = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]/gu;

/** Return the text with an escape for each character that is invisible or would reorder its neighbours. */
function visible(text) {
  return String(text).replace(STEERING, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
  });
}

/** Replace an element's children. They can be nested lists; null, false and "" are left out. */
function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) element.append(child);
    else if (child || child === 0) element.append(visible(child));
  }
  return element;
}

function builder(create) {
  return (name, ...children) => {
    const [tag, ...classes] = name.split(".");
    const element = create(tag);
    if (classes.length) element.classList.add(...classes.filter(Boolean));
    const attributes = children[0]?.constructor === Object ? children.shift() : {};
    for (const [key, value] of Object.entries(attributes)) {
      if (key === "style") Object.entries(value).forEach((pair) => element.style.setProperty(...pair));
      else if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
      else if (value !== null) element.setAttribute(key, visible(value));
    }
    return fill(element, children);
  };
}

/** Make an element, as in `html("a.id", {href}, "text")`. The attributes are optional. */
const html = builder((tag) => document.createElement(tag));
const svg = builder((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));

const unpacked = new Map();

/** Return one of the page's blocks of data, or null. Each is unpacked on first use. */
function block(name) {
  if (!unpacked.has(name)) {
    const packed = document.getElementById(`data-${name}`)?.textContent;
    unpacked.set(name, packed ? unpack(atob(packed)) : null);
  }
  return unpacked.get(name);
}

function unpack(binary) {
  const bytes = new Uint8Array(binary.length);
  for (let place = 0; place < bytes.length; place++) bytes[place] = binary.charCodeAt(place);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** Return the details that an id leads to, or null if the page does not hold them. */
async function detailsOf(id) {
  const details = id && (await block(`ids-${id[0]}`));
  return details && Object.hasOwn(details, id) ? details[id] : null;
}

/** This is the block that every section draws on, with `claimsById` added. `main` loads it. */
let overview;

const numbers = new Intl.NumberFormat("en");
const moments = new Intl.DateTimeFormat(undefined, {
  weekday: "short", day: "numeric", month: "short", year: "numeric",
  hour: "2-digit", minute: "2-digit", hourCycle: "h23",
});
const COLOURED_CLAIMS = 6;
const CLAIMS_NAMED = 3;

const count = (number, noun, plural = `${noun}s`) => `${numbers.format(number)} ${number === 1 ? noun : plural}`;
const percent = (share) => `${(100 * share).toFixed(3)}%`;
const joined = (parts, gap) => parts.filter(Boolean).flatMap((part) => [gap, part]).slice(1);
const badge = (text, tone = "") => html(`span.badge.${tone}`, text);
const quiet = (...text) => html("span.quiet", text);
const when = (time) => html("time", { datetime: new Date(time).toISOString() }, moments.format(time));
const byline = ({ seat, time }) => joined([seat && html("b", seat), when(time)], " · ");
const idLink = (id) => html("a.id", { href: `#${encodeURIComponent(id)}` }, id);
const filtered = (section, filters) => `#${section}&${new URLSearchParams(filters)}`;

/** The claims that kill most keep one colour each throughout the page. */
function colourOf(label) {
  const claim = overview.claimsById.get(label);
  return claim?.graves && claim.place < COLOURED_CLAIMS ? `colour-${claim.place}` : "";
}

function claimLink(label) {
  const href = `#${new URLSearchParams({ claim: label ?? "" })}`;
  return html(`a.claim.${colourOf(label)}`, { href }, label ?? "uncitable");
}

function killers(cites) {
  const rest = cites.length - CLAIMS_NAMED;
  return html("span.killers", cites.slice(0, CLAIMS_NAMED).map(claimLink), rest > 0 && quiet(`+${numbers.format(rest)}`));
}

/** Show a long list in pages. `draw` also gets the previous item, and `into` takes the rows. */
function paged(items, size, draw, { into = html("div"), around = into, empty = "" } = {}) {
  let shown = 0;
  const button = html("button.more", { type: "button", onclick: () => more(5 * size, true) });
  function more(step, focus) {
    const rows = items.slice(shown, shown + step).map((item, n) => draw(item, items[shown + n - 1]));
    into.append(...rows.flat().filter(Boolean));
    shown += rows.length;
    fill(button, `Show more (${numbers.format(items.length - shown)} left)`);
    button.hidden = shown === items.length;
    if (focus) [rows[0]].flat().at(-1).querySelector("a, summary")?.focus({ preventScroll: true });
  }
  more(size, false);
  return items.length ? [around, button] : empty && html("p.empty", empty);
}
