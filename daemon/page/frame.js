// The page around the views: the top bar, the JVMs, and the tabs.

import { classesView } from "./classes.js";
import { canCheck } from "./daemon.js";
import { h, icon } from "./dom.js";
import { findingsView } from "./findings.js";
import { librariesView } from "./libraries.js";
import { SEVERITY_NOUNS, age, badge, blindSpots, nothing, tally, tallyBadges } from "./parts.js";
import { href, routeTo } from "./route.js";
import { currentJvm, setting, state } from "./state.js";
import { timelineView } from "./timeline.js";
import { treeView } from "./tree.js";
import { count, inert, localTime, number } from "./words.js";

/** @type {{name: string, label: string, draw: (jvm: Jvm) => Child}[]} */
export const VIEWS = [
  { name: "findings", label: "Findings", draw: (jvm) => findingsView([jvm]) },
  { name: "loaders", label: "Loaders", draw: treeView },
  { name: "libraries", label: "Libraries", draw: librariesView },
  { name: "timeline", label: "Timeline", draw: timelineView },
  { name: "classes", label: "Classes", draw: classesView },
];

const KEYS = [
  ["1 to 5", "Findings, loaders, libraries, timeline, classes"], ["[ and ]", "Previous and next JVM"],
  ["j and k", "Next and previous finding or loader"], ["Enter", "Open or close it"], ["Arrows", "Move in the tree"],
  ["/", "Find a class"], ["f", "Filter this view"], ["c", "Check now"], ["t", "Light or dark"], ["?", "These keys"],
];

export const currentView = () => VIEWS.find(({ name }) => name === state.route.view) ?? VIEWS[0];

/** The JVMs in trouble come first, and those that have ended last. */
export function listedJvms() {
  /** @param {Jvm} jvm */
  const rank = (jvm) => (jvm.status === "running" ? 0 : 3) + ({ error: 0, warning: 1, info: 2 }[tally([jvm])[0]?.severity] ?? 2);
  return (state.report?.jvms ?? []).toSorted((one, other) => rank(one) - rank(other));
}

export function pageTitle() {
  const jvm = currentJvm();
  const [worst] = tally(jvm ? [jvm] : listedJvms());
  const trouble = state.connection === "lost" ? "offline" : worst && count(worst.amount, SEVERITY_NOUNS[worst.severity]);
  return inert([trouble, jvm?.name, "loaderwatch"].filter(Boolean).join(" · "));
}

export function page() {
  const [jvms, jvm] = [listedJvms(), currentJvm()];
  return h("div", { id: "app", "data-connection": state.connection },
    topBar(jvm),
    h("nav", { id: "jvms", "aria-label": "JVMs" },
      h("h2", {}, "JVMs"),
      jvms.length > 1 && h("a.jvm", { href: "#", "aria-current": !jvm }, h("span.name", {}, "All"), h("span.dim", {}, count(jvms.length, "JVM"))),
      jvms.map((each) => jvmLink(each, each === jvm))),
    h("main", { id: "main", tabindex: -1 }, connectionBanner(), jvm ? jvmPage(jvm) : state.report && overview(jvms)),
    h("div", { id: "notice", role: "status" }, state.notice),
    h("div.card.panel", { id: "keys", popover: "auto" }, h("h2", {}, "Keys"),
      h("dl", {}, KEYS.map(([keys, does]) => [h("dt", {}, h("kbd", {}, keys)), h("dd", {}, does)]))));
}

/** @param {Jvm | undefined} jvm */
function topBar(jvm) {
  const { connection, isChecking, report, route } = state;
  const savedAt = Date.parse(report?.created_at ?? "") > 0 ? ` of ${localTime(report?.created_at ?? 0).slice(0, 16)}` : "";
  const status = { connecting: "Connecting", live: "Live", lost: "Offline", locked: "No token", saved: `Saved report${savedAt}` }[connection];
  const label = jvm ? "Find a class" : "Choose a JVM to find a class";
  return h("header", { id: "top" },
    h("a.brand", { href: "#" }, icon("logo"), "loaderwatch"),
    h("label.field", {}, icon("search"),
      h("input", { id: "search", type: "search", placeholder: label, "aria-label": label, disabled: !jvm, value: route.view === "classes" ? (route.q ?? "") : "", autocomplete: "off", spellcheck: "false" }),
      h("kbd", {}, "/")),
    h(`span.inline.${connection === "live" ? "running" : connection === "lost" ? "error" : "gone"}`, { id: "connection" }, h("span.dot"), status),
    connection !== "saved" && [
      h("button.button.primary", { id: "check", "data-action": "check", "aria-disabled": !canCheck(), title: "Search for leaks and read the class paths now, as loaderwatch check does (c)" },
        isChecking ? "Checking…" : "Check now"),
      h("button.button", { id: "save", "data-action": "save", disabled: connection !== "live", title: "Save this as one file, for a ticket" }, icon("save"), "Save"),
    ],
    h("button.button", { id: "theme", "data-action": "theme", "aria-label": "Light or dark", title: "Light or dark (t)" }, icon("theme")),
    h("button.button", { id: "help", popovertarget: "keys", "aria-label": "Keys", title: "Keys (?)" }, "?"));
}

function connectionBanner() {
  const asOf = state.report && ` What you see is from ${localTime(state.report.created_at).slice(11, 19)}.`;
  if (state.connection === "lost") return h("p.banner.error", { id: "trouble", role: "alert" }, h("strong", {}, "Offline"), `Trying again: ${state.trouble}.`, asOf);
  return state.connection === "locked" && h("div.card.nothing", { id: "trouble", role: "alert" },
    h("h2", {}, setting("token") ? "This token no longer works" : "This page needs a token"),
    h("p", {}, "Run ", h("code", {}, "loaderwatch ui"), " on the daemon's machine, and open its link or paste it here.", asOf),
    h("label.field", {}, h("input", { id: "token", type: "password", placeholder: "Link or token", "aria-label": "Link or token", autocomplete: "off" })));
}

/** @param {Jvm} jvm */
function statusBadge({ status }) {
  return status !== "running" && (status === "lost" ? badge("error", "killed or crashed") : badge("gone", "exited"));
}

/** @param {Jvm} jvm @param {boolean} isCurrent */
function jvmLink(jvm, isCurrent) {
  const [worst, isBlind] = [tally([jvm])[0]?.severity, blindSpots(jvm).length > 0];
  const tone = jvm.status !== "running" ? "gone" : worst === "error" ? worst : worst === "warning" || isBlind ? "warning" : "running";
  return h(`a.jvm.${tone}`, { href: href(routeTo(jvm, { view: state.route.view })), "aria-current": isCurrent },
    h("span.name", { title: jvm.name }, h("span.dot"), jvm.name),
    h("span.dim", {}, `pid ${jvm.pid}`, jvm.java && ` · Java ${jvm.java}`),
    h("span.inline", {}, statusBadge(jvm), tallyBadges([jvm]), isBlind && badge("warning", "not fully watched")));
}

/** @param {Jvm} jvm @param {string} [prefix] */
const blindSpotBanners = (jvm, prefix) => blindSpots(jvm).map(({ label, text }) => h("p.banner.warning", {}, h("strong", {}, label), prefix, text));

/** @param {Jvm[]} jvms */
function overview(jvms) {
  const wanted = state.route.jvm ?? state.route.pid;
  const unknown = wanted && h("p.banner.info", {}, `There is no JVM "${wanted}" here. It may have ended long ago, or be another user's.`);
  if (!jvms.length) {
    return [unknown, nothing("No JVMs", "A JVM shows once it runs with ", h("code", {}, "-agentpath:$(loaderwatch agent-path)"),
      ", or after ", h("code", {}, "loaderwatch attach PID"), ". You see only those that your user may see.")];
  }
  // What went wrong before a restart is history, once the JVM runs again.
  const running = new Set(jvms.filter(({ status }) => status === "running").map(({ name }) => name));
  const judged = jvms.filter(({ status, name }) => status === "running" || !running.has(name));
  const lost = judged.filter(({ status }) => status === "lost");
  return [
    unknown,
    h("div.heading", {}, h("div", {}, h("h1", {}, "All JVMs"), h("p.inline.dim", {}, `${number(running.size)} running`, tallyBadges(judged)))),
    lost.map((jvm) => h("p.banner.error", {}, h("strong", {}, "Killed or crashed"), `${jvm.name} (pid ${jvm.pid}) `, jvm.ended_at && age(jvm.ended_at))),
    judged.map((jvm) => blindSpotBanners(jvm, `${jvm.name}: `)),
    h("div.view", { id: "view-all" }, findingsView(judged, true)),
  ];
}

/** @param {Jvm} jvm */
function jvmPage(jvm) {
  const [view, { pid }] = [currentView(), state.route];
  const alive = jvm.loaders.filter((loader) => loader.state !== "collected");
  const leaked = alive.filter(({ verdict }) => verdict === "leaked").length;
  const stopped = alive.filter((loader) => loader.state === "stopped" && loader.role !== "helper").length;
  /** @param {string} label @param {string} part that watches it @param {number} value @param {string} [tone] */
  const figure = (label, part, value, tone) => h(`div.figure.${(value && tone) || ""}`, {},
    h("dt", {}, label), h("dd", {}, value || (jvm.agent.parts[part] ?? "on") === "on" ? number(value) : "?"));
  const tabs = VIEWS.map(({ name, label }) => h("a", { href: href(routeTo(jvm, { view: name })), "aria-current": name === view.name },
    label, name === "findings" && jvm.findings.length > 0 && badge(tally([jvm])[0].severity, number(jvm.findings.length))));
  return [
    pid && pid !== String(jvm.pid) && h("p.banner.info", {}, `The link was made for pid ${pid}. This is the JVM that has its name now.`),
    h("div.heading", {},
      h("div", {}, h("h1", {}, jvm.name, " ", statusBadge(jvm)),
        h("p.dim", {}, `pid ${jvm.pid}`, jvm.java && ` · Java ${jvm.java}`, " · started ", age(jvm.started_at),
          jvm.ended_at && [" · ended ", age(jvm.ended_at)], jvm.agent.heal && ` · heal=${jvm.agent.heal}`)),
      h("dl.figures", {},
        figure("loaders", "classes", alive.length), figure("stopped", "classes", stopped, "warning"), figure("leaked", "leaks", leaked, "error"),
        figure("classes", "classes", alive.reduce((sum, { classes }) => sum + classes, 0)),
        figure("native libraries", "natives", jvm.libraries.filter((library) => !library.jdk && library.state === "loaded").length))),
    blindSpotBanners(jvm),
    h("nav", { id: "tabs", "aria-label": "Views" }, tabs),
    h("div.view", { id: `view-${view.name}` }, view.draw(jvm)),
  ];
}
