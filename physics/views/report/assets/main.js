// Starting up, the address and the keyboard.
//
//   #41c9e0a1b2c3   #claim=ID   #group=N      open a sheet
//   #ledger   #graveyard&claim=ID&q=WORDS     go to a section, and set its filters
"use strict";

const dialog = document.querySelector("dialog");
const section = (id) => document.getElementById(id);
const idInAddress = () => /^#([0-9a-f]{12})[0-9a-f]*$/.exec(location.hash)?.[1];

async function follow() {
  const address = location.hash;
  const [[route, value] = [], ...filters] = new URLSearchParams(address.slice(1));
  const [id, group] = [idInAddress(), route === "group" && overview.watching[Number(value)]];
  const sheet = await (id ? sheetOfId(id) : route === "claim" ? sheetOfClaim(value || null) : group && sheetOfGroup(group));
  if (address !== location.hash) return;
  if (sheet) return showSheet(id, ...sheet);
  dialog.close();
  const form = filters.length > 0 && section(route)?.querySelector("form");
  if (!form) return;
  form.reset();
  for (const [name, wanted] of filters) {
    const field = form.elements.namedItem(name);
    if (field) field.value = wanted;
  }
  form.dispatchEvent(new Event("input"));
  section(route).scrollIntoView();
  form.elements.q.focus({ preventScroll: true });
}

function showSheet(id, kind, title, body) {
  const place = listedGraves.findIndex((grave) => grave.id === id);
  const step = (by, text) => listedGraves[place + by] && html("a", { href: `#${listedGraves[place + by].id}` }, text);
  const content = html("div.sheet", { tabindex: -1 },
    html("div.tools",
      html("span", kind, " ", id && idLink(id)),
      place >= 0 && [step(-1, "Newer"), step(1, "Older")],
      id && html("a", { href: filtered("ledger", { q: id }) }, "In the ledger"),
      html("button", { type: "button", onclick: closeSheet }, "Close")),
    html("h2", { id: "sheet-title" }, title), body);
  fill(dialog, content);
  if (!dialog.open) dialog.showModal();
  content.focus();
}

/** Remove the sheet from the address, without scrolling the page. */
function closeSheet() {
  dialog.close();
  history.pushState(null, "", location.href.split("#")[0]);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  if (event.key === "/") {
    event.preventDefault();
    if (dialog.open) closeSheet();
    section("ledger").scrollIntoView();
    section("ledger").querySelector("input").select();
  } else if (event.key === "j" || event.key === "k") {
    const place = listedGraves.findIndex((grave) => grave.id === idInAddress());
    const grave = listedGraves[place + (event.key === "j" ? 1 : -1)];
    if (grave) location.hash = grave.id;
  }
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

async function main() {
  section("theme").addEventListener("click", switchTheme);
  for (const time of document.querySelectorAll("time")) fill(time, moments.format(new Date(time.dateTime)));
  overview = await block("overview");
  overview.claimsById = new Map(overview.claims.map((claim, place) => [claim.id, { ...claim, place }]));
  for (const link of document.querySelectorAll("a.claim")) {
    link.className += ` ${colourOf(link.textContent)}`;
  }
  if (section("bounds")) drawBounds(section("bounds"));
  drawLineage(section("lineage"));
  drawGrowth(section("growth"));
  drawKills(section("kills"));
  drawWatching(section("watching"));
  drawGraveyard(section("graveyard"));
  drawLedger(section("ledger"), await block("ledger"));

  addEventListener("hashchange", follow);
  addEventListener("keydown", onKey);
  addEventListener("click", ({ target }) => {
    if (target === dialog) closeSheet();
    else if (target.closest("a")?.hash === location.hash) follow(); // the address will not change
  });
  dialog.addEventListener("cancel", closeSheet);
  section(location.hash.slice(1))?.scrollIntoView(); // it has moved since the browser went to it
  await follow();
  document.body.classList.add("ready");
}

main();
