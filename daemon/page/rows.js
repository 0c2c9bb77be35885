// Turns a JVM's loaders into the rows of a tree. Nothing recurses, since a chain of loaders can be thousands deep.

import { grouped, loaderName, matches } from "./parts.js";

/** The parent of the roots. */
const TOP = -1;

/** @type {WeakMap<Jvm, ReturnType<typeof indexLoaders>>} */
const forests = new WeakMap();

/** @param {Jvm} jvm */
export function forestOf(jvm) {
  const forest = forests.get(jvm) ?? indexLoaders(jvm);
  forests.set(jvm, forest);
  return forest;
}

/** @param {Jvm} jvm */
function indexLoaders(jvm) {
  const byId = new Map(jvm.loaders.map((loader) => [loader.id, loader]));
  const libraries = grouped(jvm.libraries.filter((library) => library.state === "loaded" && !library.jdk), (library) => library.loader);
  const mentions = jvm.findings.flatMap((finding) => {
    const ids = new Set([finding.owner?.id, finding.requester?.id, finding.loader?.id, ...(finding.loaders ?? [])]);
    return [...ids].map((id) => ({ id, finding }));
  });
  const findings = grouped(mentions, ({ id }) => id);
  const parents = parentsWithoutCycles(byId);
  /** @param {Loader[]} loaders */
  const withAncestors = (loaders) => {
    /** @type {Set<number>} */
    const ids = new Set();
    for (const loader of loaders) {
      for (let id = loader.id; id !== TOP && !ids.has(id); id = parents.get(id) ?? TOP) ids.add(id);
    }
    return ids;
  };
  const alive = jvm.loaders.filter((loader) => loader.state !== "collected");
  const notable = withAncestors(jvm.loaders.filter((loader) => libraries.has(loader.id) || findings.has(loader.id))
    .concat(alive.filter((loader) => loader.role === "deployment" || loader.role === "builtin" || loader.verdict)));
  const unfolded = withAncestors(alive.filter((loader) => loader.role !== "helper" && loader.role !== "module"));
  /** @param {Loader} loader */
  const app = (loader) => (loader.role === "deployment" && loader.app) || "";
  // What matters comes before the thousands that do not, and an application's generations stay together.
  const sorted = [...byId.values()].sort((one, other) =>
    Number(notable.has(other.id)) - Number(notable.has(one.id)) || Number(app(one) > app(other)) - Number(app(one) < app(other)) || one.id - other.id);
  /** The noun of the group that a loader is folded into, if any. @param {Loader} loader */
  const fold = (loader) => {
    if (notable.has(loader.id) || unfolded.has(loader.id)) return "";
    return loader.state === "collected" ? "collected loader" : loader.role;
  };
  return { byId, parents, libraries, findings, notable, withAncestors, fold, children: grouped(sorted, ({ id }) => parents.get(id)) };
}

/** A loader whose parent is unknown, or is its own descendant, becomes a root. @param {Map<number, Loader>} byId */
function parentsWithoutCycles(byId) {
  /** @type {Map<number, number>} */
  const parents = new Map();
  for (let id of byId.keys()) {
    const way = new Set();
    while (id !== TOP && !parents.has(id)) {
      const parent = byId.get(id)?.parent ?? TOP;
      way.add(id);
      const above = byId.has(parent) && !way.has(parent) ? parent : TOP;
      parents.set(id, above);
      id = above;
    }
  }
  return parents;
}

/** The keys of the rows that must be open for a loader to show. @param {Jvm} jvm @param {Loader} loader */
export function keysAbove(jvm, loader) {
  const { byId, parents, fold, withAncestors } = forestOf(jvm);
  return [...withAncestors([loader])].flatMap((id) => [`${parents.get(id)}`, `${parents.get(id)} ${fold(byId.get(id) ?? loader)}`]);
}

/** @param {Jvm} jvm @param {string} filter @param {(key: string) => boolean | undefined} choice whether the reader has opened a row */
export function treeRows(jvm, filter, choice) {
  const { children, libraries, fold, withAncestors } = forestOf(jvm);
  /** @param {Loader} loader */
  const isMatch = (loader) => matches(filter, loaderName(loader), loader.class, loader.state, loader.verdict ?? "")
    || loader.class_path.some((entry) => matches(filter, entry))
    || libraries.get(loader.id)?.some(({ path }) => matches(filter, path));
  const kept = filter ? withAncestors(jvm.loaders.filter(isMatch)) : undefined;
  /** @param {number} id */
  const below = (id) => (children.get(id) ?? []).filter((loader) => !kept || kept.has(loader.id));

  /** @type {TreeRow[]} */
  const rows = [];
  /** @type {TreeRow[]} */
  const pending = [];
  /** @param {TreeRow | undefined} parent */
  const queueChildren = (parent) => {
    const id = parent?.loader?.id ?? TOP;
    const place = { parent, depth: parent ? parent.depth + 1 : 0, isLast: false };
    const groups = grouped(parent?.group?.members ?? below(id), (loader) => (kept || parent?.group ? "" : fold(loader)));
    /** @type {TreeRow[]} */
    const siblings = (groups.get("") ?? []).map((loader) => {
      const key = String(loader.id);
      return { ...place, key, loader, isOpen: below(loader.id).length ? Boolean(kept) || (choice(key) ?? true) : undefined };
    });
    for (const [noun, members] of groups) {
      const key = `${id} ${noun}`;
      if (noun) siblings.push({ ...place, key, group: { noun, members }, isOpen: choice(key) ?? false });
    }
    siblings.reverse().forEach((row, index) => pending.push(Object.assign(row, { isLast: index === 0 })));
  };
  queueChildren(undefined);
  for (let row = pending.pop(); row; row = pending.pop()) {
    rows.push(row);
    if (row.isOpen) queueChildren(row);
  }
  return rows;
}
