// Step 5: an erasure in the bundle accounts for each body that is marked erased.

import type { Control } from "./control.js";
import type { BundledRecord } from "./record.js";
import { Refusal } from "./refusal.js";

export class Erasures {
  /** The lines of the records that no erasure has named so far, by seq. */
  readonly #unexplained = new Map<number, number>();

  add({ seq, body }: BundledRecord, { action, targets }: Control, line: number): void {
    if ("isErased" in body && body.isErased) this.#unexplained.set(seq, line);
    if (action === "ledger.erase") for (const target of targets) this.#unexplained.delete(target);
  }

  check(): void {
    for (const line of this.#unexplained.values()) {
      throw new Refusal("altered", "the record is marked erased, but no erasure names it", line);
    }
  }
}
