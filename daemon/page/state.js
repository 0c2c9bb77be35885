// All that the page is drawn from.

import { href, routedJvm } from "./route.js";

/** @type {State} */
export const state = {
  connection: "connecting",
  trouble: "",
  stale: new Map(),
  route: {},
  toggles: new Map(),
  limits: new Map(),
  isChecking: false,
  notice: "",
};

/** @param {Partial<State>} [changes] */
export function update(changes) {
  Object.assign(state, changes);
  document.dispatchEvent(new Event("statechange"));
}

/** @param {Jvm} jvm */
export const jvmKey = (jvm) => `${jvm.pid} ${jvm.started_at}`;

/** @param {Jvm} jvm */
export const searchKey = (jvm) => `${jvmKey(jvm)} ${state.route.q}`;

/** @param {Jvm} jvm */
export const sharesPid = (jvm) => state.report?.jvms.some((other) => other !== jvm && other.pid === jvm.pid);

export const currentJvm = () => routedJvm(state.report?.jvms ?? [], state.route);

/** The time of the report, so that neither a saved one nor a wrong clock makes ages drift. */
export const reportTime = () => Date.parse(state.report?.created_at ?? "");

let addressTimer = 0;

/** Changes the route with no new entry in the history. @param {Route} route */
export function amendRoute(route) {
  clearTimeout(addressTimer);
  const before = location.hash;
  // Browsers refuse to change the address as fast as a key repeats.
  addressTimer = setTimeout(() => location.hash === before && history.replaceState(null, "", href(state.route)), 150);
  update({ route });
}

let noticeTimer = 0;

/** @param {string} notice */
export function notify(notice) {
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => update({ notice: "" }), 6000);
  update({ notice });
}

/** @type {Map<string, string>} */
const settings = new Map();

/** @param {string} name */
export function setting(name) {
  try {
    return settings.get(name) ?? localStorage.getItem(`loaderwatch.${name}`);
  } catch {
    return null;
  }
}

/** @param {string} name @param {string} value */
export function keepSetting(name, value) {
  try {
    localStorage.setItem(`loaderwatch.${name}`, value);
  } catch {
    // Storage is off, or this is a ticket system's sandbox. The setting lasts as long as the page.
    settings.set(name, value);
  }
}
