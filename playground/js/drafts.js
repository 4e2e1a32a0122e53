// Which code the editor shows: an example, the user's own, or that of a link.
import drawing from "../examples/drawing.py";
import kernel from "../examples/kernel.py";
import linalg from "../examples/linalg.py";
import products from "../examples/products.py";
import training from "../examples/training.py";
import { element } from "./dom.js";
import { Editor } from "./editor.js";

const EXAMPLES = new Map([
  ["Matrix products", products],
  ["Linear algebra", linalg],
  ["A simulation on a canvas", drawing],
  ["Training under jit", training],
  ["A JavaScript kernel", kernel],
]);
const [OWN, LINKED] = ["Your code", "From a link"];

/**
 * Get or set what outlasts a reload. A browser may refuse storage, and the page works without.
 * @param {"code" | "choice"} name
 * @param {string} [value]
 */
function stored(name, value) {
  try {
    if (value !== undefined) localStorage.setItem(`bridge-playground-${name}`, value);
    return localStorage.getItem(`bridge-playground-${name}`);
  } catch {
    return null;
  }
}

const sources = new Map(EXAMPLES);

/** @param {string} name */
function select(name) {
  const options = [...sources.keys()].map((key) => new Option(key, key, false, key === name));
  element("examples").replaceChildren(...options);
  element("notice").hidden = name !== LINKED;
  if (name === LINKED) return;
  stored("choice", name);
  if (location.hash) history.replaceState(null, "", location.pathname + location.search);
}

/** @param {string} name */
function show(name) {
  editor.code = sources.get(name) ?? "";
  select(name);
}

function followLink() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code === null) return false;
  sources.set(LINKED, code);
  show(LINKED);
  return true;
}

export const editor = new Editor(element("editor"), () => {
  sources.set(OWN, editor.code);
  stored("code", editor.code);
  if (element("examples").value !== OWN) select(OWN);
});

export function linkToCode() {
  return new URL(`#${new URLSearchParams({ code: editor.code })}`, location.href).href;
}

const [own, choice] = [stored("code"), stored("choice") ?? ""];
if (own !== null) sources.set(OWN, own);
if (!followLink()) show(sources.has(choice) ? choice : [...sources.keys()][0]);
element("examples").onchange = () => show(element("examples").value);
addEventListener("hashchange", followLink);
