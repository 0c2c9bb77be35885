// Deployments, library loads and errors: drawn against time, and listed.

import { h } from "./dom.js";
import { eventTone, eventsOf } from "./history.js";
import { badge, currentFilter, filterBox, firstOf, grouped, isKnown, loaderLink, loaderName, loaderTone, matches, shortName } from "./parts.js";
import { forestOf } from "./rows.js";
import { reportTime, state } from "./state.js";
import { count, localTime, spaced } from "./words.js";

const MOST_LANES = 16;
/** Marks that are closer than one part in this many of the width are drawn as one. */
const MARKS_TO_A_LANE = 150;
const EVENTS_AT_FIRST = 100;
/** In minutes. */
const SPANS = { All: Infinity, "1 day": 1440, "1 hour": 60, "10 min": 10 };

/** @param {Jvm} jvm */
export function timelineView(jvm) {
  const [all, filter, minutes] = [eventsOf(jvm), currentFilter(), state.limits.get("span") ?? Infinity];
  const end = Math.max(jvm.ended_at ? Date.parse(jvm.ended_at) : reportTime(), Date.parse(all.at(-1)?.at ?? "") || 0);
  const start = Math.max(end - minutes * 60000, Date.parse(all[0]?.at ?? "") || end);
  const events = all.filter((event) => Date.parse(event.at) >= start && (!filter || matches(filter, event.text, spaced(event.kind), eventTone(event))));
  const spans = Object.entries(SPANS).map(([label, limit]) =>
    h("button", { "data-action": "more", "data-key": "span", "data-limit": limit, "aria-pressed": limit === minutes }, label));
  return [
    h("div.toolbar", {}, filterBox("Filter events"), h("div.choices", { role: "group", "aria-label": "Time span" }, spans), h("span.dim", {}, count(events.length, "event"))),
    all.length > 0 && chart(jvm, events, start, Math.max(end, start + 1)),
    events.length > 0 && h("div.card.list", {}, firstOf("events", events.toReversed(), EVENTS_AT_FIRST, (event) => eventRow(jvm, event))),
  ];
}

/** @param {Jvm} jvm @param {JvmEvent} event */
function eventRow(jvm, event) {
  const isOnRecord = event.loader !== undefined && forestOf(jvm).byId.has(event.loader);
  return h("div.event", {},
    h("time.dim", { datetime: event.at, title: event.at }, localTime(event.at)),
    h("span", {}, badge(eventTone(event), spaced(event.kind))),
    h("span", {}, isOnRecord ? loaderLink(jvm, event.loader ?? 0, event.text) : event.text));
}

/** Those in trouble first, then the latest deployments, then other loaders. @param {Jvm} jvm */
function lanesOf(jvm) {
  const { findings, libraries } = forestOf(jvm);
  /** @param {Loader} loader */
  const rank = ({ id, role }) => (libraries.has(id) || findings.get(id)?.some(({ finding }) => finding.severity !== "info") ? 2 : Number(role === "deployment"));
  const hasDeployments = jvm.loaders.some(({ role }) => role === "deployment");
  const candidates = jvm.loaders.filter((loader) => isKnown(loader.born_at) && (rank(loader) || (!hasDeployments && loader.role === "plain")));
  const lanes = candidates.sort((one, other) => rank(other) - rank(one) || other.id - one.id).slice(0, MOST_LANES);
  return lanes.sort((one, other) => (one.app ?? "").localeCompare(other.app ?? "") || one.id - other.id);
}

/** @param {Jvm} jvm @param {JvmEvent[]} events @param {number} start @param {number} end */
function chart(jvm, events, start, end) {
  /** @param {number} time */
  const percent = (time) => Math.max(0, Math.min(100, ((time - start) / (end - start)) * 100));
  /** @param {string} tone @param {number} from @param {number} to */
  const bar = (tone, from, to) => to >= start && h(`span.bar.${tone}`, { style: `left:${percent(from)}%;right:${100 - percent(to)}%` });
  /** @param {JvmEvent[]} own */
  const marks = (own = []) => {
    const marked = own.filter((event) => ["error", "native"].includes(eventTone(event)));
    const close = grouped(marked, (event) => `${eventTone(event)} ${Math.round((percent(Date.parse(event.at)) * MARKS_TO_A_LANE) / 100)}`);
    return [...close.values()].map(([event, ...others]) => h(`span.mark.${eventTone(event)}`, {
      style: `left:${percent(Date.parse(event.at))}%`,
      title: `${localTime(event.at)} ${spaced(event.kind)}: ${event.text}${others.length ? `, and ${others.length} more` : ""}`,
    }));
  };
  const lanes = lanesOf(jvm);
  const ids = new Set(lanes.map(({ id }) => id));
  const byLane = grouped(events, ({ loader }) => (loader !== undefined && ids.has(loader) ? loader : undefined));
  const collected = grouped(eventsOf(jvm).filter(({ kind }) => kind === "loader_collected"), ({ loader }) => loader);
  /** @param {Loader} loader */
  const lane = (loader) => {
    const goneAt = loader.state === "collected" ? (collected.get(loader.id)?.[0].at ?? loader.stopped_at ?? loader.born_at) : undefined;
    const gone = goneAt ? Date.parse(goneAt) : end;
    const stopped = loader.stopped_at ? Date.parse(loader.stopped_at) : gone;
    return h("div.lane", {},
      h("span.name", { title: loaderName(loader) }, loaderLink(jvm, loader.id, shortName(loader))),
      h("span.track", {}, bar("running", Date.parse(loader.born_at), stopped),
        loader.stopped_at && bar(`held ${loaderTone(loader)}`, stopped, gone), marks(byLane.get(loader.id))));
  };
  const elsewhere = marks(byLane.get(undefined));
  const [from, to] = end - start > 86400000 ? [5, 16] : [11, end - start < 5000 ? 21 : 19];
  const ticks = [0, 1, 2, 3, 4].map((tick) => h("span", {}, localTime(start + ((end - start) * tick) / 4).slice(from, to)));
  const legend = { "bar running": "running", "bar held warning": "stopped, not collected", "bar held error": "leaked", "mark native": "library", "mark error": "error" };
  return h("figure.card.chart", {},
    lanes.map(lane),
    elsewhere.length > 0 && h("div.lane", {}, h("span.name.dim", {}, "elsewhere in the JVM"), h("span.track", {}, elsewhere)),
    h("div.lane", {}, h("span"), h("span.ticks.dim", {}, ticks)),
    h("figcaption.dim", {}, Object.entries(legend).map(([look, label]) => h("span.inline", {}, h(`span.${look}`), label))));
}
