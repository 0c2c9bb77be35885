// Pieces that several views share.

import { h, icon } from "./dom.js";
import { href, routeTo } from "./route.js";
import { jvmKey, reportTime, state } from "./state.js";
import { count, duration, fileName, localTime, number, spaced } from "./words.js";

/** Worst first. @type {Severity[]} */
export const SEVERITIES = ["error", "warning", "info"];
export const SEVERITY_NOUNS = { error: "error", warning: "warning", info: "note" };

/** @type {Record<string, string>} */
const WATCHED_BY_PART = {
  classes: "classes and loaders",
  errors: "linkage errors, and refused or failed library loads",
  natives: "native libraries and their conflicts",
  leaks: "loader leaks",
  classpath: "class paths",
};

/** @param {string} tone @param {Child[]} children */
export const badge = (tone, ...children) => h(`span.badge.${tone}`, {}, children);

/** @param {string} title @param {Child[]} explanation */
export const nothing = (title, ...explanation) => h("div.card.nothing", {}, h("h2", {}, title), h("p", {}, explanation));

/** @param {Child} label @param {Child[]} content */
export const fact = (label, ...content) => h("div.fact", {}, h("dt", {}, label), h("dd", {}, content));

/** An older report has zero for a time that it lacks. @param {string} time */
export const isKnown = (time) => Date.parse(time) > 0;

/** @param {string} time */
export function age(time) {
  if (!isKnown(time)) return "at an unknown time";
  const local = localTime(time).slice(0, -4);
  const text = state.connection === "saved" ? local : `${duration(reportTime() - Date.parse(time))} ago`;
  return h("time", { datetime: time, title: `${local} here, ${time}` }, text);
}

/** @param {Jvm[]} jvms */
export function tally(jvms) {
  const findings = jvms.flatMap((jvm) => jvm.findings);
  const amounts = SEVERITIES.map((severity) => ({ severity, amount: findings.filter((each) => each.severity === severity).length }));
  return amounts.filter(({ amount }) => amount);
}

/** @param {Jvm[]} jvms */
export const tallyBadges = (jvms) => tally(jvms).map(({ severity, amount }) => badge(severity, count(amount, SEVERITY_NOUNS[severity])));

/** What the agent cannot see, so that silence does not pass for health. @param {Jvm} jvm */
export function blindSpots(jvm) {
  const spots = Object.entries(jvm.agent.parts).flatMap(([part, condition]) => {
    if (condition === "on") return [];
    const why = condition === "off" ? `turned off with off=${part}` : "failed" in condition ? `turned itself off: ${condition.failed}` : condition.unsupported;
    return [{ label: "Not watched", text: `${Object.hasOwn(WATCHED_BY_PART, part) ? WATCHED_BY_PART[part] : part} (${why})` }];
  });
  spots.push(...(jvm.agent.mismatches ?? []).map((text) => ({ label: "Not watched", text })));
  const stale = jvm.agent.stale ?? state.stale.get(jvmKey(jvm));
  return stale ? [...spots, { label: "Out of date", text: stale }] : spots;
}

/** @param {Loader} loader */
export const loaderName = (loader) => loader.description || loader.name || loader.class;

/** For one line: a nameless loader's class path without its folders. @param {Loader} loader */
export function shortName(loader) {
  /** @param {string} name @param {string} entry */
  const shorten = (name, entry) => name.replace(entry, () => fileName(entry));
  return loader.name === null ? loader.class_path.slice(0, 3).reduce(shorten, loaderName(loader)) : loaderName(loader);
}

/** @param {Loader} loader */
export function loaderTone(loader) {
  if (loader.state === "collected") return "gone";
  return loader.verdict === "leaked" ? "error" : loader.state === "stopped" || loader.verdict ? "warning" : "running";
}

/** @param {Loader} loader */
export const stateBadge = (loader) => badge(loaderTone(loader), loader.state, loader.verdict && `, ${spaced(loader.verdict)}`);

/** @param {Jvm} jvm @param {number} id @param {Child} text */
export const loaderLink = (jvm, id, text) => h("a", { href: href(routeTo(jvm, { view: "loaders", loader: String(id) })) }, text);

/** @param {Jvm} jvm @param {Finding} finding */
export function findingLink(jvm, finding) {
  const link = h("a", { href: href(routeTo(jvm, { finding: finding.fingerprint })) }, finding.summary);
  return h("div.finding-link", {}, badge(finding.severity, SEVERITY_NOUNS[finding.severity]), link);
}

/** @param {string} key @param {boolean} isOpen */
export const toggles = (key, isOpen) => ({ "data-action": "toggle", "data-key": key, "aria-expanded": isOpen });

/** @param {string} key @param {string} label @param {() => Child} content */
export function disclosure(key, label, content) {
  const isOpen = state.toggles.get(key) ?? false;
  return h("div", {}, h("button.disclosure", toggles(key, isOpen), icon("chevron"), label), isOpen && content());
}

/**
 * The start of a list, and a button for more. No list makes the page slow, however long it is.
 * @template T @param {string} key @param {T[]} items @param {number} step @param {(item: T, index: number) => Child} draw
 */
export function firstOf(key, items, step, draw) {
  const limit = Math.max(step, state.limits.get(key) ?? 0);
  const attributes = { "data-action": "more", "data-key": key, "data-limit": 2 * limit };
  const more = items.length > limit && h("button.more", attributes, `Show more (${number(items.length - limit)} left)`);
  return [items.slice(0, limit).map(draw), more];
}

/** @param {string} placeholder */
export function filterBox(placeholder) {
  const attributes = { id: "filter", type: "search", placeholder, "aria-label": placeholder, value: state.route.q ?? "", autocomplete: "off", spellcheck: "false" };
  return h("label.field", {}, icon("search"), h("input", attributes), h("kbd", {}, "f"));
}

/** @param {string} filter @param {(string | null)[]} texts */
export const matches = (filter, ...texts) => texts.some((text) => text?.toLowerCase().includes(filter));

export const currentFilter = () => (state.route.q ?? "").trim().toLowerCase();

/** @template T, K @param {Iterable<T>} items @param {(item: T) => K} keyOf */
export function grouped(items, keyOf) {
  /** @type {Map<K, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
