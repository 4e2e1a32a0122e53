// A verdict is a promise of whether some work succeeded.

/** @typedef {Promise<import("./device.js").Failure | null>} Verdict */

/** @type {Verdict} */
export const SOUND = Promise.resolve(null);

/** @typedef {{outcome?: Awaited<Verdict>, parts: Verdict[]}} Facts `outcome` is set once it is known */

/**
 * They are kept on the promise itself, which is several times as fast as a WeakMap.
 * @param {Verdict & {facts?: Facts}} verdict
 * @param {Verdict[]} [parts] those that it waits for
 */
function factsOf(verdict, parts) {
  if (!verdict.facts) {
    const facts = { outcome: verdict === SOUND ? null : undefined, parts: parts ?? [] };
    verdict.facts = facts;
    verdict.then((outcome) => Object.assign(facts, { outcome, parts: [] }));
  }
  return verdict.facts;
}

/** @param {Verdict} verdict */
export function hasFailed(verdict) {
  return Boolean(factsOf(verdict).outcome);
}

/** @param {Verdict[]} verdicts */
async function inTurn(verdicts) {
  for (const verdict of verdicts) {
    const failure = await verdict;
    if (failure) return failure;
  }
  return null;
}

/**
 * Every dispatch asks this, so one of the verdicts is reused if it already covers the others.
 * @param {Verdict[]} verdicts
 * @returns {Verdict}
 */
export function firstFailure(verdicts) {
  const open = verdicts.filter((x, i) => factsOf(x).outcome !== null && verdicts.indexOf(x) === i);
  if (open.length <= 1) return open[0] ?? SOUND;
  const covering = open.find((x) => open.every((y) => y === x || factsOf(x).parts.includes(y)));
  if (covering) return covering;
  const joined = inTurn(open);
  factsOf(joined, open);
  return joined;
}
