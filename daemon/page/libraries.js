// Native libraries and their owners.

import { h, icon } from "./dom.js";
import { stack } from "./findings.js";
import { age, badge, currentFilter, disclosure, filterBox, firstOf, loaderLink, matches, nothing, shortName, stateBadge } from "./parts.js";
import { forestOf } from "./rows.js";
import { count, fileName, size } from "./words.js";

const LIBRARIES_AT_FIRST = 100;

/** @param {Jvm} jvm */
export function librariesView(jvm) {
  const filter = currentFilter();
  const [own, jdks] = [false, true].map((jdk) => jvm.libraries.filter((library) => library.jdk === jdk && matches(filter, library.path)));
  /** @param {string} key @param {Library[]} libraries */
  const list = (key, libraries) => h("div.card.list", {}, firstOf(key, libraries, LIBRARIES_AT_FIRST, (library) => libraryRow(jvm, library)));
  return [
    h("div.toolbar", {}, filterBox("Filter by path")),
    own.length ? list("libraries", own) : nothing("No native libraries", filter ? "None matches the filter." : "None is on record, apart from the JDK's own."),
    jdks.length > 0 && disclosure("jdk libraries", `${count(jdks.length, "library")} of the JDK`, () => list("jdk libraries", jdks)),
  ];
}

/** @param {Jvm} jvm @param {Library} library */
function libraryRow(jvm, library) {
  const owner = forestOf(jvm).byId.get(library.loader);
  return h("div.library", {},
    h("div", {},
      h("div.inline", {}, icon("library"), h("strong", {}, fileName(library.path)),
        library.state === "unloaded" && badge("gone", "unloaded", library.mapped && ", still mapped"),
        library.bytes !== null && h("span.dim", {}, size(library.bytes))),
      h("code.dim", {}, library.path)),
    h("div", {},
      h("div.inline", {}, owner ? [loaderLink(jvm, owner.id, shortName(owner)), stateBadge(owner)] : "a loader that has been collected"),
      h("div.dim", {}, library.thread === null ? "loaded before the agent started" : ["loaded ", age(library.loaded_at), ` on thread "${library.thread}"`]),
      library.stack.length > 0 && disclosure(`${library.loader} ${library.path}`, library.stack[0], () => stack(library))));
}
