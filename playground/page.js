// The playground's controls. Python runs in worker.js.

const ACTIONS = ["compare", "transfers", "self_test"];

/** @param {string} id */
const element = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @type {Worker | null} */
let worker = null;

/**
 * @param {string} status
 * @param {boolean} busy
 */
function show(status, busy) {
  element("status").textContent = status;
  for (const id of ACTIONS) element(id).disabled = busy;
  element("stop").disabled = !busy;
}

/** @param {string} status */
function stop(status) {
  worker?.terminate();
  worker = null;
  show(status, false);
}

/** @param {MessageEvent<{text?: string, html?: string, fault?: string}>} event */
function hear({ data: { text, html, fault } }) {
  if (text !== undefined) element("output").append(text);
  if (fault !== undefined) stop(`Failed: ${fault}`);
  if (html === undefined) return;
  // Only our own reports come this way, and they escape whatever they quote.
  element("report").innerHTML = html;
  show("Done.", false);
}

/** @param {string} action */
function start(action) {
  show(worker ? "Running…" : "Loading Pyodide…", true);
  worker ??= new Worker(new URL("worker.js", import.meta.url), { type: "module" });
  worker.onmessage = hear;
  worker.onerror = (event) => stop(`Failed: ${event.message}`);
  for (const id of ["output", "report"]) element(id).replaceChildren();
  const [code, distribution] = ["code", "distribution"].map((id) => element(id).value);
  worker.postMessage({ action, code, distribution: distribution.trim() });
}

for (const id of ACTIONS) element(id).onclick = () => start(id);
element("stop").onclick = () => stop("Stopped.");
element("distribution").oninput = () => stop("");
