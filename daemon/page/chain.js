// What holds a stopped loader, hop by hop from its root.

import { h, icon } from "./dom.js";
import { badge, loaderLink } from "./parts.js";

/** @param {Jvm} jvm @param {Holder} holder @param {Loader | undefined} held */
export function chain(jvm, holder, held) {
  const cutAt = holder.chain.findIndex((hop) => hop.cut);
  const hops = holder.chain.map((hop, index) => {
    const isLast = index === holder.chain.length - 1;
    // What lies past the cut goes with it.
    const place = index === cutAt ? "cut" : cutAt >= 0 && index > cutAt ? "freed" : "kept";
    return h(`li.hop.${place}`, {},
      h("span.knot", {}, hop.cut && icon("cut")),
      h("div.hop-text", {},
        h("code", {}, isLast && held ? loaderLink(jvm, held.id, hop.text) : hop.text),
        hop.cut ? badge("error solid", "cut here") : index === 0 && badge("gone", "root"),
        !hop.text.includes(hop.class) && h("span.hop-class", {}, hop.class)));
  });
  return [h("ol.chain", { "aria-label": holder.what }, hops), holder.lets_go && h("p.dim", {}, `For now: ${holder.lets_go}`)];
}
