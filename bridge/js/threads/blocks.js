// Copies a block of a matrix between the heap and a parcel, where its lines are adjacent.
import { heapBuffer } from "../sharing/heap.js";

/** @typedef {{offset: number, lines: number, lineBytes: number, pitch: number}} Block */

/** @param {Block} block */
export function bytesOf(block) {
  return block.lines * block.lineBytes;
}

/**
 * @param {Block} block
 * @param {(inStack: number, inParcel: number, length: number) => void} copy
 */
function eachRun(block, copy) {
  const { offset, lines, lineBytes, pitch } = block;
  if (lineBytes === pitch) return copy(offset, 0, bytesOf(block));
  for (let line = 0; line < lines; line++) copy(offset + line * pitch, line * lineBytes, lineBytes);
}

/**
 * @param {number} stack its address
 * @param {Block} block
 * @param {Uint8Array} parcel
 */
export function gather(stack, block, parcel) {
  const heap = heapBuffer();
  eachRun(block, (from, to, length) => parcel.set(new Uint8Array(heap, stack + from, length), to));
}

/**
 * @param {number} stack its address
 * @param {Block} block
 * @param {ArrayBuffer} parcel
 */
export function scatter(stack, block, parcel) {
  const heap = new Uint8Array(heapBuffer());
  eachRun(block, (to, from, length) => heap.set(new Uint8Array(parcel, from, length), stack + to));
}
