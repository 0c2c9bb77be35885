// A JVM's events: the daemon's, or for a saved report those that its times imply.

import { isKnown, loaderName } from "./parts.js";
import { sharesPid, state } from "./state.js";

const ERROR_EVENTS = ["native_conflict", "library_failed", "method_unbound", "linkage_error", "jvm_lost", "error"];

/** @param {JvmEvent} event */
export function eventTone({ kind }) {
  if (ERROR_EVENTS.includes(kind)) return "error";
  if (kind.startsWith("library_") || kind === "native_healed") return "native";
  return kind === "loader_stopped" ? "warning" : kind === "loader_started" ? "running" : "gone";
}

/** Oldest first. @param {Jvm} jvm */
export function eventsOf(jvm) {
  if (!state.events) return state.connection === "saved" ? impliedEvents(jvm) : [];
  const events = state.events.filter((event) => event.pid === jvm.pid && event.jvm === jvm.name);
  const [start, end] = [Date.parse(jvm.started_at), jvm.ended_at ? Date.parse(jvm.ended_at) : Infinity];
  return sharesPid(jvm) ? events.filter(({ at }) => Date.parse(at) >= start && Date.parse(at) <= end) : events;
}

/** @param {Jvm} jvm */
function impliedEvents(jvm) {
  /** @type {JvmEvent[]} */
  const events = [];
  /** @param {string | null} at @param {string} kind @param {string} text @param {number} [loader] */
  const add = (at, kind, text, loader) => at && isKnown(at) && events.push({ at, kind, text, loader, jvm: jvm.name, pid: jvm.pid });
  add(jvm.started_at, "jvm_started", `pid ${jvm.pid}`);
  for (const loader of jvm.loaders.filter(({ role }) => role === "deployment" || role === "plain")) {
    add(loader.born_at, "loader_started", loaderName(loader), loader.id);
    add(loader.stopped_at, "loader_stopped", loaderName(loader), loader.id);
  }
  for (const library of jvm.libraries.filter(({ jdk }) => !jdk)) add(library.loaded_at, "library_loaded", library.path, library.loader);
  for (const finding of jvm.findings.filter(({ severity, resolved }) => severity === "error" || resolved)) {
    add(finding.first_seen, "error", finding.summary, (finding.requester ?? finding.loader)?.id);
  }
  add(jvm.ended_at, `jvm_${jvm.status}`, `pid ${jvm.pid}`);
  return events.sort((one, other) => Date.parse(one.at) - Date.parse(other.at));
}
