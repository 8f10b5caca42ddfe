// Finds parents' hashes (step 3), and tracks which records are complete (step 6).

import { type Bytes, equal } from "../bytes.js";
import type { Control } from "./control.js";
import type { BundledRecord } from "./record.js";
import { quote, Refusal } from "./refusal.js";

const HASH_BYTES = 32;
/** A record's seq as a double, whether it is complete, and its hash. */
const ROW_BYTES = 8 + 1 + HASH_BYTES;

export class Lineage {
  /** Where each id's row starts. An object for each record would take several times the memory. */
  readonly #rowOf = new Map<string, number>();
  #rows = new Uint8Array(1024 * ROW_BYTES);
  readonly #links: { parent: number; line: number }[] = [];

  /** Takes in the next record, and gives its parents' hashes. */
  add(record: BundledRecord): Bytes[] {
    const { id, parents, parentHashes: stated } = record;
    if (stated && stated.length !== parents.length) {
      throw new Refusal("altered", "parentHashes must have one hash for each parent");
    }
    let isComplete = true;
    const hashes = parents.map((parent, index) => {
      const [row, claimed] = [this.#rowOf.get(parent), stated?.[index]];
      isComplete &&= this.#isComplete(row);
      const hash = row === undefined ? claimed : this.#rows.slice(row + 9, row + ROW_BYTES);
      if (!hash) {
        throw new Refusal(
          "incomplete",
          `the parent ${quote(parent)} is neither in the bundle nor in parentHashes`,
        );
      }
      if (claimed && !equal(claimed, hash)) {
        throw new Refusal("altered", `parentHashes disagrees with the record ${quote(parent)}`);
      }
      return hash;
    });
    if (this.#rowOf.has(id)) throw new Refusal("conflict", `an earlier line has the id ${quote(id)} too`);
    this.#addRow(record, isComplete);
    return hashes;
  }

  noteLink({ action, parent }: Control, line: number): void {
    if (action !== "ledger.link") return;
    if (parent === undefined) throw new Refusal("invalid-document", "the link names no parent");
    this.#links.push({ parent, line });
  }

  /** What a why-bundle promises: nothing that its root rests on is left out. */
  checkComplete(root: string): void {
    if (!this.#rowOf.has(root))
      throw new Refusal("incomplete", `the bundle ends without its root ${quote(root)}`, 1);
    if (!this.#isComplete(this.#rowOf.get(root))) {
      throw new Refusal("incomplete", `an ancestor of the root ${quote(root)} is left out`, 1);
    }
    const rows = new DataView(this.#rows.buffer);
    const lacking = new Set(this.#links.map((link) => link.parent));
    for (const row of this.#rowOf.values()) if (this.#isComplete(row)) lacking.delete(rows.getFloat64(row));
    const link = this.#links.find(({ parent }) => lacking.has(parent));
    if (link) {
      throw new Refusal(
        "incomplete",
        `the link's parent ${link.parent}, or an ancestor of it, is left out`,
        link.line,
      );
    }
  }

  #isComplete(row: number | undefined): boolean {
    return row !== undefined && this.#rows[row + 8] === 1;
  }

  #addRow({ id, seq, hash }: BundledRecord, isComplete: boolean): void {
    const row = this.#rowOf.size * ROW_BYTES;
    if (row === this.#rows.length) {
      const grown = new Uint8Array(2 * row);
      grown.set(this.#rows);
      this.#rows = grown;
    }
    new DataView(this.#rows.buffer).setFloat64(row, seq);
    this.#rows[row + 8] = Number(isComplete);
    this.#rows.set(hash, row + 9);
    this.#rowOf.set(id, row);
  }
}
