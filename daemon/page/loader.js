// All that the report says about one loader.

import { h } from "./dom.js";
import { age, fact, findingLink, firstOf, loaderLink, shortName, stateBadge } from "./parts.js";
import { forestOf } from "./rows.js";
import { number } from "./words.js";

const ENTRIES_AT_FIRST = 12;

/** @param {Jvm} jvm @param {Loader} loader */
export function loaderPanel(jvm, loader) {
  const { byId, findings } = forestOf(jvm);
  /** @param {number} id */
  const link = (id) => {
    const other = byId.get(id);
    return other ? loaderLink(jvm, id, shortName(other)) : "a loader that is gone";
  };
  /** @template T @param {string} label @param {T[]} items @param {(item: T) => Child} draw */
  const list = (label, items, draw) => {
    const [shown, more] = firstOf(`${loader.id} ${label}`, items, ENTRIES_AT_FIRST, (item) => h("li", {}, draw(item)));
    return items.length > 0 && fact(label, h("ol.entries", {}, shown), more);
  };
  const owned = jvm.libraries.filter((library) => library.loader === loader.id && library.state === "loaded");
  return h("aside.card.panel", { id: "loader", "aria-label": "The chosen loader" },
    h("h2", {}, shortName(loader)),
    h("p", {}, stateBadge(loader)),
    firstOf(`${loader.id} findings`, findings.get(loader.id) ?? [], ENTRIES_AT_FIRST, ({ finding }) => findingLink(jvm, finding)),
    h("dl.facts.stacked", {},
      fact("class", h("code", {}, loader.class)),
      fact("life", "first seen ", age(loader.born_at), loader.stopped_at && [", stopped ", age(loader.stopped_at)]),
      fact("classes defined", number(loader.classes)),
      loader.parent !== null && fact("parent", link(loader.parent)),
      list("asks, in this order", loader.delegates ?? [], link),
      list("asked by", jvm.loaders.filter((other) => other.delegates?.includes(loader.id)), ({ id }) => link(id)),
      list("native libraries", owned, ({ path }) => h("code", {}, path)),
      list("class path", loader.class_path, (entry) => h("code", {}, entry))));
}
