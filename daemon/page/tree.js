// The loader tree. Only the rows in sight are elements, so that their number does not matter.

import { h, icon } from "./dom.js";
import { loaderPanel } from "./loader.js";
import { badge, currentFilter, filterBox, loaderName, loaderTone, shortName, stateBadge } from "./parts.js";
import { routeTo } from "./route.js";
import { forestOf, keysAbove, treeRows } from "./rows.js";
import { amendRoute, jvmKey, state } from "./state.js";
import { count, fileName, number } from "./words.js";

const ROW_HEIGHT = 32;
const SPARE_ROWS = 10;
const DEEPEST_INDENT = 12;
const LIBRARIES_ON_A_ROW = 2;

/** @type {{jvm: Jvm, filter: string, rows: TreeRow[]} | undefined} */
let drawn;

/** @param {Jvm} jvm */
function currentRows(jvm) {
  const filter = currentFilter();
  if (drawn?.jvm !== jvm || drawn.filter !== filter) {
    const prefix = jvmKey(jvm);
    drawn = { jvm, filter, rows: treeRows(jvm, filter, (key) => state.toggles.get(`${prefix} ${key}`)) };
  }
  return drawn.rows;
}

/** @param {Jvm} jvm @param {string} key @param {boolean} isOpen */
function setOpen(jvm, key, isOpen) {
  state.toggles.set(`${jvmKey(jvm)} ${key}`, isOpen);
  drawn = undefined;
}

/** An id means nothing in another process. @param {Jvm} jvm */
function chosenLoader(jvm) {
  const { loader, pid } = state.route;
  return loader && (!pid || pid === String(jvm.pid)) ? forestOf(jvm).byId.get(Number(loader)) : undefined;
}

/** @param {Jvm} jvm */
export function treeView(jvm) {
  const [rows, chosen] = [currentRows(jvm), chosenLoader(jvm)];
  const inSight = Math.ceil(innerHeight / ROW_HEIGHT) + 2 * SPARE_ROWS;
  const scrolled = Math.floor((document.getElementById("tree")?.scrollTop ?? 0) / ROW_HEIGHT);
  const first = Math.max(0, Math.min(scrolled - SPARE_ROWS, rows.length - inSight));
  const shown = rows.slice(first, first + inSight);
  const active = shown.some(({ key }) => key === state.cursor) ? rowId(state.cursor ?? "") : undefined;
  const hint = state.route.loader ? "The linked loader is not in this report." : "Choose a loader to see its class path, libraries and findings.";
  return [
    h("div.toolbar", {}, filterBox("Filter by name, jar, library or state"), h("span.dim", {}, count(jvm.loaders.length, "loader"), " on record")),
    h("div.split", {},
      h("div.card", { id: "tree", role: "tree", tabindex: 0, "aria-label": "Class loaders", "aria-activedescendant": active },
        h("div.rows", { style: `height:${rows.length * ROW_HEIGHT}px;padding-top:${first * ROW_HEIGHT}px;--row:${ROW_HEIGHT}px` },
          shown.map((row) => treeRow(jvm, row))),
        !rows.length && h("p.nothing", {}, "No loader matches.")),
      chosen ? loaderPanel(jvm, chosen) : h("aside.card.panel.dim", {}, hint)),
  ];
}

/** @param {string} key */
const rowId = (key) => `row-${key.replaceAll(" ", "-")}`;

/** @param {Jvm} jvm @param {TreeRow} row */
function treeRow(jvm, row) {
  const { key, loader, group, isOpen } = row;
  const guides = [];
  for (let above = row; above.parent && guides.length < DEEPEST_INDENT; above = above.parent) {
    guides.unshift(h(`span.guide.${above === row ? "branch" : ""}.${above.isLast ? "" : "trunk"}`));
  }
  const attributes = {
    id: rowId(key), role: "treeitem", "aria-level": row.depth + 1, "aria-expanded": isOpen,
    "aria-selected": key === state.cursor, "data-action": group ? "fold-row" : "choose-row", "data-key": key,
  };
  const libraries = (loader && forestOf(jvm).libraries.get(loader.id)) ?? [];
  const classes = group ? group.members.reduce((sum, member) => sum + member.classes, 0) : (loader?.classes ?? 0);
  return h(`div.row.${loader ? loaderTone(loader) : "gone"}.${loader?.role === "deployment" ? "deployment" : ""}`, attributes,
    guides,
    isOpen === undefined ? h("span.twist.leaf") : h("span.twist", { "data-action": "fold-row", "data-key": key }, icon("chevron")),
    group && h("span.name", {}, count(group.members.length, group.noun)),
    loader && [h("span.name", { title: loaderName(loader) }, shortName(loader)), loader.state !== "running" && stateBadge(loader)],
    libraries.slice(0, LIBRARIES_ON_A_ROW).map(({ path }) => badge("native", icon("library"), fileName(path))),
    libraries.length > LIBRARIES_ON_A_ROW && badge("native", `+${number(libraries.length - LIBRARIES_ON_A_ROW)}`),
    h("span.amount", {}, count(classes, "class")));
}

/** Opens the way to the loader that the route names, and puts the cursor on it. @param {Jvm} jvm */
export function revealLoader(jvm) {
  const loader = chosenLoader(jvm);
  state.cursor = loader && String(loader.id);
  if (loader) keysAbove(jvm, loader).forEach((key) => setOpen(jvm, key, true));
}

/** @param {Jvm} jvm */
export function scrollToCursor(jvm) {
  const [tree, top] = [document.getElementById("tree"), currentRows(jvm).findIndex(({ key }) => key === state.cursor) * ROW_HEIGHT];
  if (tree && top >= 0) tree.scrollTop = Math.max(top + 2 * ROW_HEIGHT - tree.clientHeight, Math.min(tree.scrollTop, top - ROW_HEIGHT));
}

/** @param {Jvm} jvm @param {string} key */
export function chooseRow(jvm, key) {
  state.cursor = key;
  scrollToCursor(jvm);
  const loader = currentRows(jvm).find((row) => row.key === key)?.loader;
  amendRoute(routeTo(jvm, { view: "loaders", q: state.route.q, loader: loader && key }));
}

/** @param {Jvm} jvm @param {string} key */
export function foldRow(jvm, key) {
  setOpen(jvm, key, !currentRows(jvm).find((row) => row.key === key)?.isOpen);
  chooseRow(jvm, key);
}

/** Returns whether the key is one of the tree's. @param {Jvm} jvm @param {string} pressed */
export function steerTree(jvm, pressed) {
  const rows = currentRows(jvm);
  const at = rows.findIndex(({ key }) => key === state.cursor);
  /** @type {TreeRow | undefined} */
  const row = rows[at];
  if (row?.isOpen !== undefined && ["Enter", " ", row.isOpen ? "ArrowLeft" : "ArrowRight"].includes(pressed)) {
    foldRow(jvm, row.key);
    return true;
  }
  const page = Math.floor((document.getElementById("tree")?.clientHeight ?? 0) / ROW_HEIGHT);
  /** @type {Record<string, number | undefined>} */
  const targets = {
    ArrowDown: at + 1, j: at + 1, ArrowUp: at - 1, k: at - 1, PageDown: at + page, PageUp: at - page, Home: 0, End: rows.length,
    ArrowRight: row?.isOpen ? at + 1 : at, ArrowLeft: row?.parent ? rows.indexOf(row.parent) : at,
  };
  const target = targets[pressed];
  if (target !== undefined && rows.length) chooseRow(jvm, rows[Math.max(0, Math.min(target, rows.length - 1))].key);
  return target !== undefined;
}
