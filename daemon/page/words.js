// Numbers, times and names as people read them.

const NUMBERS = new Intl.NumberFormat("en");

/** @param {number} value */
export const number = (value) => NUMBERS.format(value);

/** @param {number} amount @param {string} noun */
export function count(amount, noun) {
  return `${number(amount)} ${amount === 1 ? noun : noun.replace(/s$/, "se").replace(/y$/, "ie") + "s"}`;
}

/** @param {number} bytes */
export const size = (bytes) => (bytes < 2 ** 20 ? `${Math.ceil(bytes / 1024)} KB` : `${(bytes / 2 ** 20).toFixed(1)} MB`);

/** @param {string} identifier */
export const spaced = (identifier) => identifier.replaceAll("_", " ");

/** @param {string} path */
export const fileName = (path) => path.replace(/[/\\!]+$/, "").split(/[/\\]/).at(-1) ?? path;

/** @param {number} millis */
export function duration(millis) {
  const seconds = Math.max(0, Math.floor(millis / 1000));
  if (seconds < 120) return `${seconds} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86400)} days`;
}

/** In the reader's zone, as `2026-01-31 03:04:05.678`. @param {string | number} time */
export function localTime(time) {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60000).toISOString().slice(0, -1).replace("T", " ");
}

/** Spells out control characters, and the marks that reverse the direction of text. @param {string} text */
export function inert(text) {
  return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (mark) => `\\u{${mark.charCodeAt(0).toString(16)}}`);
}
