// Text only ever becomes text nodes, since the user's code can put anything in a report.

/** @param {string} id */
export function element(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {{className?: string, download?: string, href?: string, scope?: string}} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * @param {string[]} header
 * @param {(Node | string)[][]} rows
 */
export function table(header, rows, className = "") {
  const head = make("tr", {}, ...header.map((title) => make("th", { scope: "col" }, title)));
  const body = rows.map((cells) => make("tr", {}, ...cells.map((cell) => make("td", {}, cell))));
  return make("table", { className }, make("thead", {}, head), make("tbody", {}, ...body));
}
