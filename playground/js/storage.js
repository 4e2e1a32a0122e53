// What outlasts a reload. A browser may refuse storage, and the page works without.

const PREFIX = "bridge-playground-";

/**
 * Get a value, after setting it if one is given. "" stands for none.
 * @param {string} name
 * @param {string} [value]
 * @param {"localStorage" | "sessionStorage"} area the second is this tab's alone
 */
export function stored(name, value, area = "localStorage") {
  try {
    if (value) window[area].setItem(PREFIX + name, value);
    if (value === "") window[area].removeItem(PREFIX + name);
  } catch {
    // It is full or refused, which the caller sees from what comes back.
  }
  try {
    return window[area].getItem(PREFIX + name) ?? "";
  } catch {
    return "";
  }
}

/** @param {string} start */
export function storedNames(start) {
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX + start));
    return keys.map((key) => key.slice(PREFIX.length));
  } catch {
    return [];
  }
}
