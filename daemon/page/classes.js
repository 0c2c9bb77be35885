// Class search: every copy of a class, who has defined it, and which copy each loader gets.

import { h } from "./dom.js";
import { badge, fact, findingLink, firstOf, loaderLink, matches, nothing } from "./parts.js";
import { href, routeTo } from "./route.js";
import { searchKey, state } from "./state.js";
import { fileName, number, spaced } from "./words.js";

const LINES_AT_FIRST = 8;
/** @type {Record<string, [string, string] | undefined>} */
const GRADES = { identical: ["gone", "same as the first"], same_api: ["warning", "other code, same API"], different_api: ["error", "different API"] };
/** @type {Record<string, string | undefined>} */
const ORIGINS = { cds_archive: "the CDS archive", runtime_image: "the runtime image", generated: "generated code" };

/** @param {Jvm} jvm */
export function classesView(jvm) {
  const wanted = state.route.q?.trim();
  if (!wanted) {
    return nothing("Which copy of a class is in use?", "Type a name in the search box above: ",
      h("code", {}, "StringUtils"), ", ", h("code", {}, "org.slf4j.Logger"), " or ", h("code", {}, "com.acme.*"), ".");
  }
  const words = wanted.toLowerCase().replaceAll("*", "").replaceAll("/", ".");
  const mentions = jvm.findings.filter((finding) => matches(words, finding.summary, ...finding.evidence.flatMap(({ lines }) => lines)));
  return [
    searchResults(jvm, wanted),
    mentions.length > 0 && h("section.card.panel", {}, h("h2", {}, "Findings that mention it"),
      firstOf("mentions", mentions, LINES_AT_FIRST, (finding) => findingLink(jvm, finding))),
  ];
}

/** @param {Jvm} jvm @param {string} wanted */
function searchResults(jvm, wanted) {
  if (state.connection === "saved" || jvm.status !== "running") {
    return h("p.banner.info", {}, "Only a running JVM can list its classes, so this search covers just the findings.");
  }
  if (state.search?.key !== searchKey(jvm)) return state.connection !== "live" && nothing("Waiting for the daemon");
  const { found, failure } = state.search;
  if (failure) return h("p.banner.error", {}, `The search failed: ${failure}`);
  if (!found) return nothing("Searching…", "The first search of a JVM reads its class paths.");
  if (!found.classes.length) {
    const near = found.suggestions.map((name) => h("a.suggestion", { href: href(routeTo(jvm, { view: "classes", q: name })) }, name));
    return nothing("No such class", `No class path has ${wanted}, and no loader has defined it.`, near);
  }
  return [found.classes.map((each) => classCard(jvm, found, each)), found.more > 0 && h("p.dim", {}, `And ${number(found.more)} more. Narrow the pattern.`)];
}

/** @param {Jvm} jvm @param {Whereabouts} found @param {ClassReport} report */
function classCard(jvm, found, report) {
  /** @param {number} id */
  const loader = (id) => (found.loaders[id] ? loaderLink(jvm, id, found.loaders[id]) : "a loader that is gone");
  /** @template T @param {string} label @param {T[]} items @param {(item: T) => Child} draw */
  const section = (label, items, draw) =>
    items.length > 0 && fact(label, firstOf(`${report.class} ${label}`, items, LINES_AT_FIRST, (item) => h("div.place", {}, draw(item))));
  return h("section.card.panel.class", {},
    h("h2", {}, h("code", {}, report.class)),
    h("dl.facts", {},
      section("copies", report.copies, (copy) => {
        const grade = GRADES[copy.grade ?? ""];
        return [
          h("div.inline", {}, h("code", {}, copy.source), copy.version && badge("gone", copy.version),
            copy.release !== null && badge("gone", `for Java ${copy.release}`), grade && badge(...grade)),
          h("div.dim", {}, "in ", copy.module ? `module ${copy.module}, which is not loaded` : loader(copy.loader), copy.ignored && `; ignored, because ${copy.ignored}`),
        ];
      }),
      section("defined by", report.definitions, (definition) => [
        h("div.inline", {}, loader(definition.loader), badge(definition.progress === "failed" ? "error" : "running", spaced(definition.progress))),
        h("div.dim", {}, "from ", ORIGINS[definition.origin] ?? h("code", {}, definition.source)),
      ]) || fact("defined by", "no loader yet"),
      section("seen by", report.lookups, (lookup) => [
        h("div", {}, loader(lookup.loader), " gets ", h("code", {}, lookup.source ? fileName(lookup.source) : "that definition")),
        h("div.dim", {}, "asks ", lookup.order.map((id) => found.loaders[id] ?? "a loader that is gone").join(" → ")),
      ])));
}
