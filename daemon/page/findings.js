// Findings, worst first, each with its fix and its evidence.

import { chain } from "./chain.js";
import { h, icon } from "./dom.js";
import { SEVERITIES, SEVERITY_NOUNS, age, badge, blindSpots, disclosure, fact, firstOf, loaderLink, loaderTone, nothing, shortName, stateBadge, toggles } from "./parts.js";
import { href, routeTo } from "./route.js";
import { state } from "./state.js";
import { count, fileName, inert, number } from "./words.js";

const FINDINGS_AT_FIRST = 50;

/** @param {Jvm} jvm @param {string} fingerprint */
export const findingId = (jvm, fingerprint) => `finding-${jvm.pid}-${Date.parse(jvm.started_at)}-${fingerprint}`;

/** @param {Jvm[]} jvms @param {boolean} [isOverview] */
export function findingsView(jvms, isOverview = false) {
  const all = jvms.flatMap((jvm) => jvm.findings.map((finding) => ({ jvm, finding })));
  all.sort((one, other) => SEVERITIES.indexOf(one.finding.severity) - SEVERITIES.indexOf(other.finding.severity));
  const wanted = state.route.finding;
  const wantedAt = all.findIndex(({ finding }) => finding.fingerprint === wanted);
  const cards = firstOf("findings", all, FINDINGS_AT_FIRST + Math.max(0, wantedAt), ({ jvm, finding }, index) => {
    const id = findingId(jvm, finding.fingerprint);
    const startsOpen = wantedAt < 0 ? index === 0 && !isOverview : index === wantedAt;
    // A card that is being read stays open when a worse finding arrives above it.
    if (startsOpen && !state.toggles.has(id)) state.toggles.set(id, true);
    return card(jvm, finding, id, isOverview);
  });
  return [
    wanted && wantedAt < 0 && h("p.banner.info", {}, `The linked finding, ${wanted}, is not in this report. It may have resolved.`),
    all.length ? h("div.findings", {}, cards) : allClear(jvms),
    !isOverview && lastSearch(jvms[0]),
  ];
}

/** @param {Jvm[]} jvms */
function allClear(jvms) {
  if (jvms.some((jvm) => blindSpots(jvm).length)) return nothing("No findings in what is watched", "What is not watched may still have trouble.");
  const unexamined = jvms.flatMap((jvm) => jvm.loaders).filter((loader) => loader.state === "stopped" && !loader.verdict).length;
  if (unexamined) return nothing("No findings so far", `Not examined for leaks yet: ${count(unexamined, "stopped loader")}.`);
  return h("div.card.nothing", {}, h("span.seal", {}, icon("good")), h("h2", {}, "No findings"), h("p", {}, "No conflict, leak or linkage error is open."));
}

/** @param {Jvm} jvm */
function lastSearch({ examination }) {
  return examination && h("p.dim.footnote", {},
    `Last search for leaks: ${count(examination.objects, "object")} in ${number(Math.round(examination.duration_ms))} ms, `,
    age(examination.at), examination.cut_short && `; cut short: ${examination.cut_short}`);
}

/** @param {Jvm} jvm @param {Finding} finding @param {string} id @param {boolean} namesJvm */
function card(jvm, finding, id, namesJvm) {
  const isOpen = state.toggles.get(id) ?? false;
  const details = [
    namesJvm && h("strong", {}, jvm.name),
    h("code", {}, finding.kind),
    finding.count > 1 && h("span", {}, `seen ${number(finding.count)} times`),
    h("span", {}, "first seen ", age(finding.first_seen)),
    finding.resolved && badge("running", "resolved"),
    finding.ignored !== undefined && badge("gone", "ignored", finding.ignored && `: ${finding.ignored}`),
  ];
  return h(`article.card.finding.${finding.severity}`, { id },
    h("h2", {}, h("button.headline", toggles(id, isOpen),
      badge(finding.severity === "info" ? "info" : `${finding.severity} solid`, SEVERITY_NOUNS[finding.severity]),
      h("span.summary", {}, h("span.sentence", {}, finding.summary), h("span.details", {}, details)),
      icon("chevron"))),
    isOpen && body(jvm, finding, id));
}

/** @param {Jvm} jvm @param {Finding} finding @param {string} id */
function body(jvm, finding, id) {
  const holders = finding.holders ?? [];
  const link = href(routeTo(jvm, { finding: finding.fingerprint }));
  const chains = holders.map((holder, index) =>
    fact(holders.length > 1 ? `held by (${index + 1})` : "held by", chain(jvm, holder, finding.loader ?? finding.owner)));
  const firstHolder = finding.evidence.findIndex(({ label }) => label === "held by");
  const evidence = finding.evidence.map((item, index) => {
    if (item.label === "held by" && holders.length) return index === firstHolder && chains;
    const party = item.label === "owner" ? finding.owner : finding.requester;
    const frames = item.lines.filter((line) => line.startsWith("  at "));
    const hasMoreFrames = party && frames[0] === `  at ${party.stack[0]}` && party.stack.length > frames.length;
    return fact(item.label, lines(item.lines),
      hasMoreFrames && disclosure(`${id} ${item.label}`, `All ${count(party.stack.length, "frame")}`, () => stack(party)));
  });
  const involved = finding.loader ?? finding.requester ?? finding.owner;
  return h("div.finding-body", {},
    h("section.fix", {}, h("h3", {}, "Fix"), h("div", {}, paragraphs(finding.fix).map((text) => h("p", {}, text)))),
    finding.kind === "native_conflict" && tugOfWar(jvm, finding),
    h("dl.facts", {}, evidence, firstHolder < 0 && chains),
    h("footer", {},
      h("button.button", { "data-action": "copy-finding", "data-key": id }, "Copy as text"),
      h("button.button", { "data-action": "copy-link", "data-key": link }, "Copy link"),
      involved && loaderLink(jvm, involved.id, "Show the loader"),
      finding.class && h("a", { href: href(routeTo(jvm, { view: "classes", q: finding.class })) }, "Find every copy of the class"),
      h("span.dim.fingerprint", {}, "fingerprint ", h("code", {}, finding.fingerprint))));
}

/** @param {string[]} texts */
const lines = (texts) => texts.map((text) => h(text.startsWith("  ") ? "div.line.frame" : "div.line", {}, text.trimStart()));

/** @param {Caller} caller */
export const stack = (caller) => lines(caller.stack.map((frame) => `  at ${frame}`));

/** Splits a text before "(1) ", "(2) " and so on. @param {string} fix */
const fixSteps = (fix) => fix.split(/(?<=^|[.:] )(?=\(\d+\) )/);

/** Numbered steps, or else sentences: a fix often offers one cure for now and another for good. @param {string} fix */
const paragraphs = (fix) => (fix.includes("(1) ") ? fixSteps(fix) : fix.split(/(?<=\.) (?=[A-Z][a-z]+ )/));

/** The library between the loader that has it and the one that wants it. @param {Jvm} jvm @param {Finding} finding */
function tugOfWar(jvm, { owner, requester, library }) {
  /** @param {Loader} then */
  const side = (then) => {
    const loader = jvm.loaders.find(({ id }) => id === then.id) ?? then;
    return h(`div.side.${loaderTone(loader)}`, {}, loaderLink(jvm, loader.id, shortName(loader)), stateBadge(loader));
  };
  return owner && requester && library && h("div.tug", {},
    side(owner), h("span.rope", {}, "owns"),
    h("div.side.native", { title: library }, icon("library"), h("code", {}, fileName(library))),
    h("span.rope.refused", {}, "refused"), side(requester));
}

/** For a ticket or a chat. @param {Jvm} jvm @param {Finding} finding */
export function findingText(jvm, finding) {
  /** @param {Evidence} item */
  const labelled = (item) => item.lines.map((line, index) => `  ${(index ? "" : item.label).padEnd(11)} ${line}`);
  const rest = [
    { label: "fix", lines: fixSteps(finding.fix) },
    { label: "finding", lines: [`${finding.kind} ${finding.fingerprint}, in ${jvm.name} (pid ${jvm.pid})`] },
  ];
  return [`${finding.severity}  ${finding.summary}`, "", ...[...finding.evidence, ...rest].flatMap(labelled)].map(inert).join("\n");
}
