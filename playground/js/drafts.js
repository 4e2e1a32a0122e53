// Which code the editor shows: an example, one of the user's drafts, or that of a link.
import drawing from "../examples/drawing.py";
import heat from "../examples/heat.py";
import kernel from "../examples/kernel.py";
import linalg from "../examples/linalg.py";
import products from "../examples/products.py";
import training from "../examples/training.py";
import video from "../examples/video.py";
import { element } from "./dom.js";
import { Editor } from "./editor.js";
import { stored, storedNames } from "./storage.js";

const EXAMPLES = new Map([
  ["Matrix products", products],
  ["Linear algebra", linalg],
  ["Fusing with bridge.numpy", heat],
  ["A simulation on a canvas", drawing],
  ["A live video filter", video],
  ["Training under jit", training],
  ["A JavaScript kernel", kernel],
]);
const [OWN, LINKED] = ["Your code", "From a link"];

/** The code that storage does not hold: the examples, a link's, and drafts that it refused. */
const unstored = new Map(EXAMPLES);
let current = "";
/** What storage held for `current` when this tab last looked. Anything else is another tab's. */
let lastSeen = "";

/**
 * Get or set a draft. "Your code 2" is stored as "code 2".
 * @param {string} name
 * @param {string} [code]
 */
function draft(name, code) {
  return name.startsWith(OWN) ? stored(name.replace(OWN, "code"), code) : "";
}

function names() {
  const drafts = storedNames("code").map((name) => name.replace("code", OWN));
  drafts.sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  return [...new Set([...unstored.keys(), ...drafts, current])].filter(Boolean);
}

/** @param {string} name */
function codeOf(name) {
  return unstored.get(name) ?? draft(name);
}

/** @param {string} code */
function nameOf(code) {
  return names().find((name) => name !== LINKED && codeOf(name) === code);
}

function freeName() {
  const taken = names();
  let name = OWN;
  for (let number = 2; taken.includes(name); number++) name = `${OWN} ${number}`;
  return name;
}

function listNames() {
  const options = names().map((name) => new Option(name, name, false, name === current));
  element("examples").replaceChildren(...options);
}

/** @param {string} name */
function select(name) {
  [current, lastSeen] = [name, draft(name)];
  listNames();
  element("notice").hidden = name !== LINKED;
  element("unsaved").hidden = !(name.startsWith(OWN) && unstored.has(name));
  if (name === LINKED) return;
  for (const area of /** @type {const} */ (["localStorage", "sessionStorage"])) {
    stored("choice", name, area);
  }
  if (location.hash) history.replaceState(null, "", location.pathname + location.search);
}

/** @param {string} name */
function show(name) {
  const isOther = editor.code !== codeOf(name);
  editor.code = codeOf(name);
  select(name);
  if (isOther) element("editor").dispatchEvent(new Event("switch"));
}

/** An edit of anything but this tab's own draft starts a new one. */
function save() {
  const name = current.startsWith(OWN) && draft(current) === lastSeen ? current : freeName();
  if (draft(name, editor.code) === editor.code) unstored.delete(name);
  else unstored.set(name, editor.code);
  select(name);
}

/** If another tab has changed the draft that this one shows, both versions are kept. */
function followOtherTabs() {
  if (draft(current) === lastSeen) return listNames();
  const same = nameOf(editor.code);
  if (same) select(same);
  else save();
}

function followLink() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code === null) return false;
  const known = nameOf(code);
  if (!known) unstored.set(LINKED, code);
  show(known ?? LINKED);
  return true;
}

export const editor = new Editor(element("editor"), save);

export function linkToCode() {
  return new URL(`#${new URLSearchParams({ code: editor.code })}`, location.href).href;
}

const choices = [stored("choice", undefined, "sessionStorage"), stored("choice")];
if (!followLink()) show(choices.find((name) => names().includes(name)) ?? names()[0]);
element("examples").onchange = () => show(element("examples").value);
addEventListener("hashchange", followLink);
addEventListener("storage", followOtherTabs);
