// Talks to the daemon, and keeps the state up to date.

import { currentJvm, jvmKey, notify, searchKey, setting, sharesPid, state, update } from "./state.js";

const POLL_MILLIS = 1000;
/** A frozen JVM shows only when it is asked, and findings also change as time passes. */
const CATCH_UP_MILLIS = 15000;
/** Updates take at most one part in this many of the time. */
const DUTY = 10;
const SILENCE_MILLIS = 30000;

class Refused extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error */
const causeOf = (error) => (error instanceof Refused ? error.message : "the daemon does not answer");

/** @param {string} path @param {Record<string, string>} [parameters] @param {RequestInit} [options] */
async function request(path, parameters = {}, options = { signal: AbortSignal.timeout(SILENCE_MILLIS) }) {
  const headers = { Authorization: `Bearer ${encodeURIComponent(setting("token") ?? "")}` };
  // Relative, so that a proxy can serve the page under any path.
  const response = await fetch(`api/v1/${path}?${new URLSearchParams(parameters)}`, { headers, ...options });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Refused(response.status, body.error ?? `HTTP status ${response.status}`);
}

/**
 * Only a running JVM's name is sure to be its own. One that cannot be singled out is asked about with all others.
 * @param {Jvm | undefined} jvm @returns {Record<string, string>}
 */
function about(jvm) {
  if (jvm?.status === "running") return { jvm: jvm.name };
  return jvm && !sharesPid(jvm) ? { jvm: String(jvm.pid) } : {};
}

/** @param {Report} report */
function noteStaleness(report) {
  report.jvms.forEach((jvm) => state.stale.set(jvmKey(jvm), jvm.agent.stale));
}

/** @param {Report} report */
function accept(report) {
  update({ report, connection: "live" });
  return loadView();
}

async function refresh() {
  await accept(await (await request("report", { catch_up: "false" })).json());
}

async function catchUp() {
  const report = await (await request("report")).json();
  noteStaleness(report);
  await accept(report);
}

/** @param {unknown} error */
function lose(error) {
  const isLocked = error instanceof Refused && error.status === 401;
  update({ connection: isLocked ? "locked" : "lost", trouble: causeOf(error) });
}

/** Polls, because a browser has six connections for all its tabs, and a stream would hold one. */
export async function follow() {
  let [seen, caughtUpAt] = [-1, -Infinity];
  for (;;) {
    const start = performance.now();
    try {
      if (!document.hidden || !state.report) {
        const { revision } = await (await request("revision")).json();
        if (revision !== seen || state.connection !== "live") await refresh();
        if (seen >= 0 && start - caughtUpAt > CATCH_UP_MILLIS) {
          caughtUpAt = start;
          // Not awaited: a frozen JVM must not hold up the news of the others.
          catchUp().catch(lose);
        }
        seen = revision;
      }
    } catch (error) {
      lose(error);
    }
    const rest = Math.max(POLL_MILLIS, Math.min((performance.now() - start) * DUTY, CATCH_UP_MILLIS));
    await new Promise((wake) => {
      setTimeout(wake, rest);
      window.onfocus = window.onstorage = wake;
    });
  }
}

/** Gets what only the current view needs. */
export async function loadView() {
  const [jvm, { view, q }] = [currentJvm(), state.route];
  if (!jvm || state.connection !== "live") return;
  if (view === "classes" && q && jvm.status === "running") void search(jvm, q);
  if (view !== "timeline") return;
  try {
    const { events } = await (await request("events", { ...about(jvm), catch_up: "false" })).json();
    if (jvmKey(currentJvm() ?? jvm) === jvmKey(jvm)) update({ events });
  } catch (error) {
    notify(`The timeline was not read: ${causeOf(error)}`);
  }
}

/** Once for each question, since it makes the JVM list its classes. @param {Jvm} jvm @param {string} name */
async function search(jvm, name) {
  /** @type {NonNullable<State["search"]>} */
  const asked = { key: searchKey(jvm) };
  if (state.search?.key === asked.key) return;
  update({ search: asked });
  try {
    // Nobody means a class without a package, so a bare name is looked for in every package.
    const pattern = /[./*?]/.test(name) ? name : `*.${name.trim()}`;
    [asked.found] = (await (await request("classes", { ...about(jvm), name: pattern }, {})).json()).jvms;
    if (!asked.found) asked.failure = "the JVM has ended";
  } catch (error) {
    asked.failure = causeOf(error);
  }
  update();
}

export const canCheck = () => state.connection === "live" && !state.isChecking && !currentJvm()?.ended_at;

export async function checkNow() {
  if (!canCheck()) return;
  update({ isChecking: true });
  try {
    /** @type {Report} */
    const report = await (await request("check", about(currentJvm()), { method: "POST" })).json();
    noteStaleness(report);
    await refresh();
    const unchecked = report.jvms.find((jvm) => jvm.agent.stale);
    notify(unchecked ? `${unchecked.name} was not checked: ${unchecked.agent.stale}` : "Checked just now");
  } catch (error) {
    notify(`The check failed: ${causeOf(error)}`);
  }
  update({ isChecking: false });
}

export async function savePage() {
  try {
    const [jvm, link] = [currentJvm(), document.createElement("a")];
    link.href = URL.createObjectURL(await (await request("report.html", about(jvm))).blob());
    link.download = `loaderwatch-${jvm?.name ?? "all"}.html`;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), SILENCE_MILLIS);
  } catch (error) {
    notify(`The page was not saved: ${causeOf(error)}`);
  }
}
