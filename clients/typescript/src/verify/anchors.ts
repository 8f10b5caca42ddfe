// Holds a bundle to what was seen of its ledger from outside: an earlier checkpoint, and witnesses.

import { type Bytes, equal } from "../bytes.js";
import type { Tree } from "../merkle.js";
import { type Checkpoint, isSignedByAny, parseCheckpoint, VerifierKey } from "../note.js";
import { firstOrigin } from "../statement.js";
import type { Control } from "./control.js";
import { Refusal } from "./refusal.js";

/** What the caller trusts. */
export interface Trust {
  keys: VerifierKey[];
  earlier: Checkpoint | undefined;
  witnesses: VerifierKey[];
}

export class Anchors {
  readonly #trust: Trust;
  readonly #checkpoints: Checkpoint[];
  /** The tree's root at each checkpoint's size, once a line has ended there. */
  readonly #roots = new Map<number, Promise<Bytes> | undefined>();
  /** The keys that the bundle's own records name. */
  readonly #namedKeys = new Set<string>();
  #lastCallersSeq = -1;

  constructor(trust: Trust, witnessed: readonly string[]) {
    this.#trust = trust;
    this.#checkpoints = [...witnessed.map(parseCheckpoint), trust.earlier].filter(
      (note) => note !== undefined,
    );
    for (const { size } of this.#checkpoints) this.#roots.set(size, undefined);
  }

  add(seq: number, { action, keys }: Control): void {
    if (action === undefined) this.#lastCallersSeq = seq;
    if (action === "ledger.create" || action === "ledger.keys")
      for (const key of keys) this.#namedKeys.add(key);
  }

  noteGrowth(tree: Tree): void {
    if (this.#roots.has(tree.size)) this.#roots.set(tree.size, tree.root());
  }

  /** Call this once the tree, of `size` records, is known to hold. */
  async check(size: number): Promise<void> {
    const { earlier, witnesses } = this.#trust;
    if (earlier) await this.#checkExtends(size, earlier, "the earlier checkpoint");
    for (const witness of witnesses) {
      const verdicts = await Promise.all(
        this.#checkpoints.map((checkpoint) => witness.hasSigned(checkpoint)),
      );
      const cosigned = this.#checkpoints[verdicts.indexOf(true)];
      if (!cosigned)
        throw new Refusal("bad-checkpoint", `there is no valid cosignature by the witness ${witness.name}`);
      await this.#checkExtends(size, cosigned, `the checkpoint that ${witness.name} cosigned`);
      if (this.#lastCallersSeq >= cosigned.size) {
        throw new Refusal(
          "bad-checkpoint",
          `${witness.name} has cosigned only the first ${cosigned.size} records`,
        );
      }
    }
  }

  async #checkExtends(size: number, checkpoint: Checkpoint, what: string): Promise<void> {
    const named = await Promise.allSettled(
      [...this.#namedKeys].map((key) => VerifierKey.parse(key, "ledger")),
    );
    const keys = named.flatMap((key) => (key.status === "fulfilled" ? [key.value] : []));
    const isSameLedger = this.#trust.keys.some(
      (key) => firstOrigin(key.name) === firstOrigin(checkpoint.origin),
    );
    if (!isSameLedger || !(await isSignedByAny(checkpoint, [...this.#trust.keys, ...keys]))) {
      throw new Refusal("bad-checkpoint", `${what} is not signed by a key of this ledger`);
    }
    if (checkpoint.size > size) {
      throw new Refusal(
        "inconsistent",
        `a rollback, or an older export: ${what} has ${checkpoint.size} records, and this ${size}`,
      );
    }
    const root = await this.#roots.get(checkpoint.size);
    if (!root)
      throw new Refusal("inconsistent", `the bundle holds no proof about ${what}; export it again with that`);
    if (!equal(root, checkpoint.root)) {
      throw new Refusal(
        "inconsistent",
        `a fork: the first ${checkpoint.size} records are not those of ${what}`,
      );
    }
  }
}
