// Arrays and objects of tensors, in the flat form of bridge/buffers/nesting.py.
import { classOf } from "./dtypes.js";

/**
 * @typedef {[end: number, length: number, keys: string[] | null][]} Plan
 * @typedef {(value: any) => boolean} Test
 */

/**
 * @param {unknown[]} leaves
 * @param {string} plan
 */
export function assemble(leaves, plan) {
  /** @type {unknown[]} */
  const built = [];
  let taken = 0;
  for (const [end, length, keys] of /** @type {Plan} */ (JSON.parse(plan))) {
    while (taken < end) built.push(leaves[taken++]);
    const items = built.splice(built.length - length);
    built.push(keys ? Object.fromEntries(keys.map((key, at) => [key, items[at]])) : items);
  }
  return built[0];
}

/** @param {any} value */
function isContainer(value) {
  if (typeof value !== "object") return false;
  return Array.isArray(value) || (classOf(value) === "Object" && value.constructor === Object);
}

/**
 * The containers that become lists and dicts. An object whose tensors all lie within further
 * objects may be a kernel's own state, so it is left whole, unless one of them ends with the call.
 * @param {object} root
 * @param {Test} isTensor
 * @param {Test} endsWithCall
 */
function holdersIn(root, isTensor, endsWithCall) {
  /** @type {Map<object, object[]>} */
  const parents = new Map([[root, []]]);
  const [holders, mustOpen] = [new Set(), new Set()];
  // A Map's or a Set's loop also visits what is added meanwhile.
  for (const container of parents.keys()) {
    for (const item of Array.isArray(container) ? container : Object.values(container)) {
      if (isTensor(item)) {
        holders.add(container);
        if (endsWithCall(item)) mustOpen.add(container);
      } else if (isContainer(item)) {
        if (!parents.has(item)) parents.set(item, []);
        parents.get(item)?.push(container);
      }
    }
  }
  const around = (/** @type {object} */ container) => parents.get(container) ?? [];
  for (const array of [...holders].filter(Array.isArray)) {
    for (const parent of around(array)) holders.add(parent);
  }
  for (const container of mustOpen) {
    holders.add(container);
    for (const parent of around(container)) mustOpen.add(parent);
  }
  for (const container of holders) {
    for (const parent of around(container)) if (Array.isArray(parent)) holders.add(parent);
  }
  return holders;
}

/**
 * Pin a result's tensors before Python runs again, and flatten what holds them.
 * @param {any} value
 * @param {Test} isTensor
 * @param {(tensor: unknown) => unknown} pin
 * @param {Test} endsWithCall
 * @returns {{kind: string, value: any, plan?: string}}
 */
export function capture(value, isTensor, pin, endsWithCall) {
  if (isTensor(value)) return { kind: "tensor", value: pin(value) };
  const holders = isContainer(value) ? holdersIn(value, isTensor, endsWithCall) : null;
  if (!holders?.has(value)) return { kind: "other", value };
  /** @type {[unknown[], number[], Plan]} */
  const [leaves, tensors, plan] = [[], [], []];
  const entered = new Set();
  /** @param {any} holder */
  const enter = (holder) => {
    if (entered.has(holder)) throw new TypeError("The result holds tensors and contains itself.");
    entered.add(holder);
    const keys = Array.isArray(holder) ? null : Object.keys(holder);
    return { holder, keys, items: keys?.map((key) => holder[key]) ?? holder, next: 0 };
  };
  for (const path = [enter(value)]; path.length; ) {
    const step = path[path.length - 1];
    if (step.next === step.items.length) {
      plan.push([leaves.length, step.next, step.keys]);
      entered.delete(step.holder);
      path.pop();
      continue;
    }
    const item = step.items[step.next++];
    if (holders.has(item)) path.push(enter(item));
    else if (isTensor(item)) tensors.push(leaves.push(pin(item)) - 1);
    else leaves.push(item);
  }
  return { kind: "nested", value: leaves, plan: JSON.stringify([tensors, plan]) };
}
