// One product's tiles: who gets which, and what must be sent with it.
import { bytesOf, gather, scatter } from "./blocks.js";

/**
 * @typedef {{descriptor: number[], blocks: import("./blocks.js").Block[], flops: number}} Tile
 * @typedef {{code: string, detail: string}} Failure
 */

export class Job {
  rounding = 0;
  /** Here and in the workers. */
  bytesCopied = 0;
  /** @type {Tile[]} the last that each worker was sent, whose operands it still has */
  #last = [];

  /**
   * @param {Tile[][]} shares
   * @param {number[]} stacks the addresses of A, B and C
   * @param {number} most how many workers it may have
   */
  constructor(shares, stacks, most) {
    const tiles = shares.flat();
    this.shares = shares;
    this.stacks = stacks;
    this.most = most;
    this.tilesLeft = tiles.length;
    this.rooms = stacks.map((_, x) => tiles.reduce((n, t) => Math.max(n, bytesOf(t.blocks[x])), 0));
    /** @type {(failure?: Failure) => void} */
    this.end = () => {};
    /** @type {Promise<Failure | undefined>} */
    this.ended = new Promise((resolve) => {
      this.end = resolve;
    });
  }

  /**
   * @param {number} a
   * @param {number} b
   */
  readFrom(a, b) {
    this.stacks = [a, b, this.stacks[2]];
  }

  /**
   * From the worker's own share; or, if it would be idle, from the end of the longest.
   * @param {number} worker
   * @param {boolean} isIdle
   */
  nextFor(worker, isIdle) {
    const own = this.shares[worker];
    if (own?.length || !isIdle) return own?.shift();
    return own && this.shares.reduce((x, y) => (y.length > x.length ? y : x)).pop();
  }

  /**
   * @param {number} worker
   * @param {Tile} tile
   * @param {(bytes: number) => ArrayBuffer} parcelFor
   * @returns {import("./worker.js").Order}
   */
  order(worker, tile, parcelFor) {
    const held = this.#last[worker]?.blocks;
    const sizes = tile.blocks.map((block, x) => {
      const isHeld = held?.[x].offset === block.offset && bytesOf(held[x]) === bytesOf(block);
      return isHeld ? 0 : bytesOf(block);
    });
    const parcel = parcelFor(Math.max(sizes[0] + sizes[1], sizes[2]));
    for (const x of [0, 1]) {
      if (sizes[x]) gather(this.stacks[x], tile.blocks[x], new Uint8Array(parcel, x * sizes[0]));
    }
    this.#last[worker] = tile;
    this.bytesCopied += 2 * (sizes[0] + sizes[1]);
    return { descriptor: tile.descriptor, rooms: this.rooms, sizes, parcel };
  }

  /**
   * @param {Tile} tile
   * @param {ArrayBuffer} parcel
   * @param {number} rounding
   */
  receive(tile, parcel, rounding) {
    scatter(this.stacks[2], tile.blocks[2], parcel);
    this.bytesCopied += 2 * bytesOf(tile.blocks[2]);
    this.rounding |= rounding;
    this.tilesLeft--;
  }
}
