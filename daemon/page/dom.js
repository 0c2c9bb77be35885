// Builds elements, and brings the page in line with them. A string only ever becomes text or an attribute's value.

import { inert } from "./words.js";

/**
 * @param {string} selector a tag and its classes, such as `span.badge.error`
 * @param {Record<string, string | number | boolean | undefined>} attributes
 * @param {Child[]} children
 */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ").trim();
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || (value === false && !name.startsWith("aria-"))) continue;
    setAttribute(element, name, name === "title" ? inert(String(value)) : String(value));
  }
  append(element, children);
  return element;
}

/** @param {Element} parent @param {Child} child */
function append(parent, child) {
  if (Array.isArray(child)) child.forEach((each) => append(parent, each));
  else if (child) parent.append(typeof child === "string" ? inert(child) : child);
}

/** @param {Element} element @param {string} name @param {string} value */
function setAttribute(element, name, value) {
  // The content security policy forbids the attribute, and allows the property.
  if (name === "style" && element instanceof HTMLElement) element.style.cssText = value;
  else element.setAttribute(name, value);
}

const ICONS = {
  logo: "M8 3.5V8M4 12.5V8h8v4.5M7 2.5h2v2H7zM3 11.5h2v2H3zM11 11.5h2v2h-2z",
  chevron: "M6 4l4 4-4 4",
  search: "M11 11l3 3M12 7A5 5 0 1 1 2 7a5 5 0 0 1 10 0",
  theme: "M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0M8 2v12M10 3v10M12 4v8",
  save: "M8 2v8M5 7l3 3 3-3M3 13h10",
  library: "M4 4h8v8H4zM6.5 2v2M9.5 2v2M6.5 12v2M9.5 12v2M2 6.5h2M2 9.5h2M12 6.5h2M12 9.5h2",
  cut: "M6 6l8 6M6 10l8-6M6 4.5a2 2 0 1 1-4 0 2 2 0 0 1 4 0M6 11.5a2 2 0 1 1-4 0 2 2 0 0 1 4 0",
  good: "M3 8.5l3.5 3.5L13 4.5",
};

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("class", `icon ${name}-icon`);
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

/** @param {Node} node */
const identity = (node) => (node instanceof Element ? `${node.tagName}#${node.id}` : node.nodeName);

/**
 * Changes only what differs, so that an update keeps the reader's focus, selection and place.
 * @param {Node} shown @param {Node} wanted
 */
export function patch(shown, wanted) {
  if (!(shown instanceof Element && wanted instanceof Element)) {
    if (shown.nodeValue !== wanted.nodeValue) shown.nodeValue = wanted.nodeValue;
    return;
  }
  for (const name of shown.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) === value) continue;
    setAttribute(shown, name, value);
    if (name === "value" && shown instanceof HTMLInputElement && shown.value !== value) shown.value = value;
  }
  patchChildren(shown, [...wanted.childNodes]);
}

/** @param {Element} parent @param {ChildNode[]} wanted */
function patchChildren(parent, wanted) {
  const staying = new Set(wanted.map(identity));
  [...parent.childNodes].filter((old) => !staying.has(identity(old))).forEach((old) => old.remove());
  let next = parent.firstChild;
  for (const child of wanted) {
    let match = next;
    // Only an element with an id is looked for further on.
    while (match && identity(match) !== identity(child)) match = child instanceof Element && child.id ? match.nextSibling : null;
    if (match && match === next) next = match.nextSibling;
    else parent.insertBefore(match ?? child, next);
    if (match) patch(match, child);
  }
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}
