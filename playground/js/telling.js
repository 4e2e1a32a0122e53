// The worker's messages to the page.

// Text goes as it is printed. Only a flood is gathered up, or the page would not answer Stop.
const [BURST, MESSAGES_PER_MS] = [2000, 0.05];
let [allowance, lastPrinted, gathered] = [BURST, 0, ""];

function sendText() {
  if (gathered) postMessage({ kind: "text", content: gathered });
  gathered = "";
}

/** @param {string} text */
export function print(text) {
  const now = performance.now();
  allowance = Math.min(BURST, allowance + (now - lastPrinted) * MESSAGES_PER_MS);
  lastPrinted = now;
  gathered += text;
  if (allowance < 1) {
    if (gathered === text) setTimeout(sendText);
    return;
  }
  allowance--;
  sendText();
}

/**
 * @param {string} kind
 * @param {unknown} [content]
 * @param {Transferable[]} [transfer]
 */
export function tell(kind, content, transfer = []) {
  sendText();
  postMessage({ kind, content }, { transfer });
}
