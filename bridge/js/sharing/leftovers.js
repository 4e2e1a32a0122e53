// What a kernel returned or threw that stays in JavaScript, and so may outlive its arrays.
import { classOf } from "./dtypes.js";
import { Source } from "./source.js";

const OPEN = [Object, Array, Map, Set, Date, Error, RangeError, SyntaxError, TypeError];
/** The prototypes of objects that have no private state. */
const OPEN_PROTOTYPES = new Set([null, ...OPEN.map((kind) => kind.prototype)]);

/** @param {any} value */
function mayHoldArrays(value) {
  return Object(value) === value && !(value instanceof Source);
}

/** @param {any} value */
function isClosed(value) {
  if (typeof value === "function" || value === globalThis) return true;
  return ArrayBuffer.isView(value) || classOf(value) === "PyProxy";
}

/**
 * Pass each object that `holder` shows through `swap`, and put the answer in its place.
 * @param {any} holder
 * @param {(item: any) => unknown} swap
 * @returns {boolean} whether it has a getter, which may give anything
 */
function swapItems(holder, swap) {
  if (holder instanceof Map || holder instanceof Set) {
    const entries = [...holder.entries()];
    const swapped = entries.map((entry) => entry.map(swap));
    if (swapped.some(([key, item], at) => key !== entries[at][0] || item !== entries[at][1])) {
      holder.clear();
      for (const [key, item] of swapped) {
        if (holder instanceof Map) holder.set(key, item);
        else holder.add(item);
      }
    }
  }
  if (Array.isArray(holder) && !Object.values(holder).some(mayHoldArrays)) return false;
  let hasGetter = false;
  for (const key of Reflect.ownKeys(holder)) {
    const { get, value: old } = Reflect.getOwnPropertyDescriptor(holder, key) ?? {};
    const value = swap(old);
    if (!Object.is(value, old)) Reflect.defineProperty(holder, key, { value });
    // V8 gives every error one.
    hasGetter ||= get !== undefined && key !== "stack";
  }
  return hasGetter;
}

/**
 * Replace the TypedArrays and DataViews that can be seen in `roots`.
 * @param {unknown[]} roots
 * @param {(array: ArrayBufferView) => ArrayBufferView} replace
 * @returns {boolean} whether they are plain data, in which no array can be hidden
 */
export function replaceArrays(roots, replace) {
  const objects = roots.filter(mayHoldArrays);
  if (!objects.length) return true;
  /** @type {Map<any, unknown>} its loop also visits what is added meanwhile */
  const found = new Map(objects.map((root) => [root, root]));
  /** @param {any} item */
  const swap = (item) => {
    if (!mayHoldArrays(item)) return item;
    if (!found.has(item)) found.set(item, ArrayBuffer.isView(item) ? replace(item) : item);
    return found.get(item);
  };
  let isPlain = true;
  try {
    for (const item of found.keys()) {
      if (isClosed(item) || swapItems(item, swap)) isPlain = false;
      isPlain &&= OPEN_PROTOTYPES.has(Object.getPrototypeOf(item));
    }
    // Only this tells a Proxy from the object that it imitates.
    if (isPlain) structuredClone(objects);
  } catch {
    return false;
  }
  return isPlain;
}
