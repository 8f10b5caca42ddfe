// RFC 6962 trees. Sizes can pass 2^32, so they are divided and never shifted.

import { type Bytes, equal } from "./bytes.js";
import { sha256 } from "./crypto.js";

const LEAF = Uint8Array.of(0);
const NODE = Uint8Array.of(1);

/** A hash that may still be on its way, so that many can be computed at once. */
type Pending = Bytes | Promise<Bytes>;

export function entryHash(...entry: Uint8Array[]): Promise<Bytes> {
  return sha256(LEAF, ...entry);
}

async function nodeHash(left: Pending, right: Pending): Promise<Bytes> {
  return sha256(NODE, await left, await right);
}

/** A tree that keeps only the roots of its perfect subtrees. */
export class Tree {
  size = 0;
  readonly #peaks: { width: number; hash: Pending }[] = [];

  /** Appends a perfect subtree, whose width must divide the size. */
  add(hash: Pending, width = 1): void {
    this.size += width;
    for (let last = this.#peaks.at(-1); last?.width === width; last = this.#peaks.at(-1)) {
      this.#peaks.pop();
      hash = nodeHash(last.hash, hash);
      width *= 2;
    }
    this.#peaks.push({ width, hash });
  }

  async root(): Promise<Bytes> {
    const peaks = this.#peaks.map((peak) => peak.hash);
    return peaks.length === 0 ? sha256() : peaks.reduceRight((right, left) => nodeHash(left, right));
  }
}

/** The widths of the fewest perfect subtrees that make up the entries from `from` up to `to`. */
export function cover(from: number, to: number): number[] {
  const widths = [];
  for (let at = from; at < to;) {
    let width = 1;
    while (at % (2 * width) === 0 && at + 2 * width <= to) width *= 2;
    widths.push(width);
    at += width;
  }
  return widths;
}

/** Follows audit paths. Neighbours' paths soon meet, so the last node of each height is kept. */
export class PathWalker {
  readonly #lastNodes: { left: Bytes; right: Bytes; hash: Promise<Bytes> }[] = [];

  /** The root that an entry's path leads to, unless the path does not fit its position. */
  async root(entry: Bytes, index: number, count: number, path: readonly Bytes[]): Promise<Bytes | undefined> {
    if (index >= count) return undefined;
    let hash = await entryHash(entry);
    let used = 0;
    for (let at = index, last = count - 1; last > 0; at = Math.floor(at / 2), last = Math.floor(last / 2)) {
      const isRight = at % 2 === 1;
      if (!isRight && at === last) continue;
      const sibling = path[used++];
      if (!sibling) return undefined;
      hash = await (isRight ? this.#node(used, sibling, hash) : this.#node(used, hash, sibling));
    }
    return used === path.length ? hash : undefined;
  }

  #node(height: number, left: Bytes, right: Bytes): Promise<Bytes> {
    const last = this.#lastNodes[height];
    if (last && equal(last.left, left) && equal(last.right, right)) return last.hash;
    return (this.#lastNodes[height] = { left, right, hash: nodeHash(left, right) }).hash;
  }
}
