// Starts the page, from the daemon or from the report that was saved in it.

import { onClick, onInput, onKey, useToken } from "./actions.js";
import { follow, loadView } from "./daemon.js";
import { patch } from "./dom.js";
import { findingId } from "./findings.js";
import { page, pageTitle } from "./frame.js";
import { href, readRoute } from "./route.js";
import { currentJvm, setting, state, update } from "./state.js";
import { revealLoader, scrollToCursor } from "./tree.js";

/** Whether the place that the address names has yet to be shown. It may have to wait for the first report. */
let isArriving = true;

function draw() {
  const [app, jvm] = [document.getElementById("app"), currentJvm()];
  const arrivedAt = isArriving ? jvm : undefined;
  isArriving &&= !state.report;
  if (arrivedAt) revealLoader(arrivedAt);
  if (arrivedAt && state.route.finding) state.toggles.delete(findingId(arrivedAt, state.route.finding));
  // A second JVM must not take the reader away from the only one.
  if (jvm && !state.route.jvm && !state.route.pid) state.route.jvm = jvm.name;
  if (app) patch(app, page());
  document.title = pageTitle();
  if (arrivedAt) showPlace(arrivedAt);
}

/** @param {Jvm} jvm */
function showPlace(jvm) {
  const [tree, card] = [document.getElementById("tree"), document.getElementById(findingId(jvm, state.route.finding ?? ""))];
  if (tree) scrollToCursor(jvm);
  (tree ?? card?.querySelector("button"))?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: "nearest" });
}

function navigate() {
  const { token, ...route } = readRoute();
  if (token) {
    // Out of the address, so that a link that is passed on does not pass on the token.
    history.replaceState(null, "", href(route));
    useToken(token);
  }
  isArriving = true;
  [window, document.getElementById("main")].forEach((scroller) => scroller?.scrollTo(0, 0));
  update({ route });
  void loadView();
}

/** @type {{report: Report, events: JvmEvent[] | null} | null} */
const saved = JSON.parse(document.getElementById("saved")?.textContent ?? "null");
if (saved) Object.assign(state, { connection: "saved", report: saved.report, events: saved.events ?? undefined });
document.documentElement.dataset.theme = setting("theme") ?? "";

document.addEventListener("statechange", draw);
document.addEventListener("click", onClick);
document.addEventListener("input", onInput);
document.addEventListener("keydown", onKey);
document.addEventListener("scroll", ({ target }) => target === document.getElementById("tree") && draw(), true);
addEventListener("resize", draw);
addEventListener("hashchange", navigate);
navigate();
if (!saved) void follow();
