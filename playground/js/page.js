// The controls, and the life of the worker in which Python runs.
import { Camera } from "./camera.js";
import { element } from "./dom.js";
import { editor, linkToCode } from "./drafts.js";
import { Results } from "./results.js";

const ACTIONS = ["run", "compare", "benchmark", "self_test"];
const ON_THE_CODE = ["run", "compare"];
const SLOW_LOAD_MS = 15_000;
const results = new Results();

/** @type {{worker: Worker, distribution: string, isLoaded?: boolean} | undefined} */
let python;
/** @type {string | undefined} the job under way, or the one whose load failed */
let action;
let isBusy = false;
/** @type {string | undefined} the code that the results are of, if they are of any */
let codeRun;
/** @type {ReturnType<typeof setTimeout> | undefined} */
let slowLoad;
/** @type {Camera | undefined} it is on only while a job uses it */
let camera;

/** They are never `disabled`, which would take the keyboard's focus from them. */
function offerButtons() {
  for (const id of ACTIONS) element(id).ariaDisabled = String(isBusy);
  element("stop").ariaDisabled = String(!isBusy);
}

/** @param {string} status */
function show(status, { failed = false, mayRetry = false } = {}) {
  clearTimeout(slowLoad);
  Object.assign(element("status"), { textContent: status, className: failed ? "failed" : "" });
  offerButtons();
  if (!mayRetry && document.activeElement === element("retry")) element("run").focus();
  element("retry").hidden = !mayRetry;
}

function closeCamera() {
  camera?.close();
  camera = undefined;
}

function end() {
  closeCamera();
  if (python) python.worker.onmessage = null;
  python?.worker.terminate();
  [python, isBusy] = [undefined, false];
  results.draw();
}

/** @param {string} cause */
function fail(cause) {
  end();
  show(`Failed: ${cause}`, { failed: true, mayRetry: true });
}

/** @param {import("./results.js").Outcome} outcome */
function finish(outcome) {
  closeCamera();
  [action, isBusy] = [undefined, false];
  results.draw();
  results.report(outcome);
  if (editor.code === codeRun) editor.blame(outcome.line, outcome.status);
  show(outcome.status, { failed: outcome.failed });
}

/** @type {Record<string, (content: any) => void>} by the kind of the worker's message */
const listeners = {
  loading(what) {
    show(`Loading ${what}…`);
    const late = () => show(`Still waiting for ${what}.`, { mayRetry: true });
    slowLoad = setTimeout(late, SLOW_LOAD_MS);
  },
  ready() {
    if (python) python.isLoaded = true;
    show(isBusy ? "Running…" : "Ready.");
  },
  progress: show,
  text: (text) => results.print(text),
  points: (flat) => results.plot(flat),
  picture: (bitmap) => results.picture(bitmap),
  /** @param {MessagePort} port */
  camera(port) {
    camera ??= new Camera(listeners.text);
    camera.nextFrame().then(
      (frame) => port.postMessage(frame, [frame]),
      (error) => port.postMessage(new Error(`The camera failed: ${error.message}`)),
    );
  },
  outcome: (json) => finish(JSON.parse(json)),
  fault: fail,
};

function load() {
  const distribution = element("distribution").value.trim();
  if (python?.distribution === distribution) return python.worker;
  end();
  const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
  worker.onmessage = ({ data }) => listeners[data?.kind]?.(data.content);
  worker.onerror = (event) => fail(event.message ?? "worker.js could not be loaded.");
  worker.postMessage({ distribution });
  python = { worker, distribution };
  listeners.loading("worker.js");
  return worker;
}

/** In one column they lie below the code. Stop and the status stay in sight above them. */
function revealResults() {
  const isBelow = element("results").offsetTop > element("actions").offsetTop;
  if (isBelow) element("actions").scrollIntoView();
}

/** @param {string} name */
function start(name) {
  if (isBusy) return;
  const worker = load();
  [action, isBusy] = [name, true];
  codeRun = ON_THE_CODE.includes(name) ? editor.code : undefined;
  results.clear(true);
  revealResults();
  editor.blame(null, "");
  if (python?.isLoaded) show("Running…");
  else offerButtons();
  worker.postMessage({ action, code: editor.code });
}

for (const id of ACTIONS) element(id).onclick = () => start(id);

element("stop").onclick = () => {
  if (!isBusy) return;
  end();
  action = undefined;
  show("Stopped.");
};

// What the earlier code is doing, or did, would pass for the new code's.
element("editor").addEventListener("switch", () => {
  if (codeRun === undefined) return;
  if (isBusy) end();
  [action, codeRun] = [undefined, undefined];
  results.clear(false);
  if (python) show("Ready.");
  else load();
});

element("retry").onclick = () => {
  end();
  if (action) start(action);
  else load();
};

element("share").onclick = async () => {
  history.replaceState(null, "", linkToCode());
  try {
    await navigator.clipboard.writeText(location.href);
    element("status").textContent = "The link is copied.";
  } catch {
    element("status").textContent = "The link is in the address bar.";
  }
};

// It captures, since the editor has a use of its own for these keys.
addEventListener(
  "keydown",
  (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    event.stopPropagation();
    start(event.shiftKey ? "compare" : "run");
  },
  true,
);

load();
