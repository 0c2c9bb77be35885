// What clicks and keys do.

import { checkNow, loadView, savePage } from "./daemon.js";
import { findingId, findingText } from "./findings.js";
import { VIEWS, currentView, listedJvms } from "./frame.js";
import { href, routeTo } from "./route.js";
import { amendRoute, currentJvm, keepSetting, notify, state, update } from "./state.js";
import { chooseRow, foldRow, steerTree } from "./tree.js";

/** @param {string} text */
async function copyText(text) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Only HTTPS and localhost have the clipboard's API.
    document.oncopy = (event) => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    };
    const isCopied = document.execCommand("copy");
    document.oncopy = null;
    if (!isCopied) return notify("The browser did not allow the copy");
  }
  notify("Copied");
}

/** @param {string} id */
function copyFinding(id) {
  for (const jvm of listedJvms()) {
    const finding = jvm.findings.find(({ fingerprint }) => findingId(jvm, fingerprint) === id);
    if (finding) void copyText(findingText(jvm, finding));
  }
}

function switchTheme() {
  const theme = getComputedStyle(document.documentElement).colorScheme === "dark" ? "light" : "dark";
  document.documentElement.dataset.theme = theme;
  keepSetting("theme", theme);
}

/** @param {string} token */
export function useToken(token) {
  keepSetting("token", token);
  // The browser tells only the other tabs.
  dispatchEvent(new Event("storage"));
}

/** @param {MouseEvent} event */
export function onClick({ target }) {
  const control = target instanceof Element ? target.closest("[data-action]") : null;
  if (!(control instanceof HTMLElement)) return;
  const [{ action = "", key = "", limit }, jvm] = [control.dataset, currentJvm()];
  /** @type {Record<string, () => unknown>} */
  const actions = {
    toggle: () => update({ toggles: state.toggles.set(key, control.getAttribute("aria-expanded") !== "true") }),
    more: () => update({ limits: state.limits.set(key, Number(limit)) }),
    "choose-row": () => jvm && chooseRow(jvm, key),
    "fold-row": () => jvm && foldRow(jvm, key),
    "copy-finding": () => copyFinding(key),
    "copy-link": () => copyText(new URL(key, location.href).href),
    check: checkNow,
    save: savePage,
    theme: switchTheme,
  };
  actions[action]();
}

/** @param {Event} event */
export function onInput({ target }) {
  if (!(target instanceof HTMLInputElement)) return;
  if (target.id === "filter") amendRoute({ ...state.route, q: target.value });
  const token = target.id === "token" && /(?:^|token=)(\w{32})\s*$/.exec(target.value)?.[1];
  if (token) useToken(token);
}

/** @param {HTMLInputElement} field @param {string} key */
function onKeyInField(field, key) {
  const jvm = currentJvm();
  if (key === "Enter" && field.id === "search" && jvm) {
    // The same question, asked again, gets a new answer.
    const route = routeTo(jvm, { view: "classes", q: field.value.trim() });
    state.search = undefined;
    if (href(route) === href(state.route)) void loadView();
    else location.hash = href(route);
  } else if (key === "Escape" || (key === "Enter" && field.id === "filter")) {
    (document.getElementById("tree") ?? document.getElementById("main"))?.focus();
  } else return false;
  return true;
}

/** @param {number} step */
function stepJvm(step) {
  const [jvms, current] = [listedJvms(), currentJvm()];
  const next = jvms.at(current ? (jvms.indexOf(current) + step) % jvms.length : Math.min(step, 0));
  if (next) location.hash = href(routeTo(next, { view: state.route.view }));
}

/** @param {number} step */
function stepFinding(step) {
  const cards = [...document.querySelectorAll(".finding")];
  const at = cards.findIndex((card) => card.contains(document.activeElement));
  cards[Math.max(0, at + step)]?.querySelector("button")?.focus();
}

/** @param {string} id */
function focusField(id) {
  const field = document.getElementById(id);
  if (!(field instanceof HTMLInputElement)) return;
  field.focus();
  field.select();
}

/** @type {Record<string, (() => unknown) | undefined>} */
const SHORTCUTS = {
  "/": () => focusField("search"),
  f: () => focusField("filter"),
  "[": () => stepJvm(-1),
  "]": () => stepJvm(1),
  j: () => stepFinding(1),
  k: () => stepFinding(-1),
  c: checkNow,
  t: switchTheme,
  "?": () => document.getElementById("keys")?.togglePopover(),
};

/** Returns whether the key was ours. @param {KeyboardEvent} event */
function handleKey({ key, target }) {
  if (target instanceof HTMLInputElement) return onKeyInField(target, key);
  const [jvm, tree, view] = [currentJvm(), document.getElementById("tree"), VIEWS[Number(key) - 1]];
  if (jvm && tree && (target === tree || key === "j" || key === "k") && steerTree(jvm, key)) {
    tree.focus();
    return true;
  }
  if (jvm && view && view !== currentView()) location.hash = href(routeTo(jvm, { view: view.name }));
  SHORTCUTS[key]?.();
  return Boolean(view ?? SHORTCUTS[key]);
}

/** @param {KeyboardEvent} event */
export function onKey(event) {
  // Many layouts need AltGr for the brackets, and Windows reports it as Ctrl and Alt.
  const isBrowsers = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (!isBrowsers && !event.isComposing && handleKey(event)) event.preventDefault();
}
