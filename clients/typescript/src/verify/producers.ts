// Step 7: producers' signatures.

import { type Bytes, equal } from "../bytes.js";
import { isSignature } from "../crypto.js";
import { PathWalker } from "../merkle.js";
import { batchMessage } from "../statement.js";
import type { Control } from "./control.js";
import type { BundledRecord } from "./record.js";
import { Refusal } from "./refusal.js";

const LEDGER = "system:whyledger";

function refusal(why: string): Refusal {
  return new Refusal("bad-signature", why);
}

export class Producers {
  readonly #keys = new Map<number, { producer: string; publicKey: Bytes; isRevoked: boolean }>();
  readonly #batches = new Map<number, { producer: string; count: number; root: Bytes }>();
  readonly #mustSign = new Set<string>();
  readonly #paths = new PathWalker();

  /** Takes in the next record at once; only the cryptography is left to finish later. */
  async add(record: BundledRecord, control: Control, statement: Promise<Bytes>): Promise<void> {
    const { seq, kind, producedBy, signaturePath } = record;
    const { action, signed } = control;
    const ownKind = action === "ledger.link" ? "link" : "audit";
    if (action !== undefined && kind !== ownKind) {
      throw refusal(`a record with the action ${action} must be of kind ${ownKind}`);
    }
    const isSigned = signed !== undefined && action === undefined;
    const isExempt = action !== undefined && producedBy === LEDGER;
    if (this.#mustSign.has(producedBy) && !isSigned && !isExempt) {
      throw refusal(`${producedBy} has had a key, but the record is not signed`);
    }
    if (isSigned !== (signaturePath !== undefined)) {
      throw refusal("signaturePath must be present exactly when the record is signed");
    }
    if (action === "ledger.producer-key.add") this.#register(seq, control);
    if (action === "ledger.producer-key.revoke") this.#revoke(control);
    if (action === "ledger.signature") await this.#addBatch(seq, control);
    if (!signed || !signaturePath) return;

    const batch = this.#batches.get(signed.by);
    if (!batch) throw refusal(`the signature ${signed.by} is not earlier in the bundle`);
    if (batch.producer !== producedBy) {
      throw refusal(`the record is by ${producedBy}, but the key belongs to ${batch.producer}`);
    }
    const root = await this.#paths.root(await statement, signed.index, batch.count, signaturePath);
    if (!root || !equal(root, batch.root)) throw refusal("signaturePath does not lead to the signed root");
  }

  #register(seq: number, { producer, publicKey }: Control): void {
    if (producer === undefined || !publicKey) throw refusal("the registration names no producer, or no key");
    this.#keys.set(seq, { producer, publicKey, isRevoked: false });
    this.#mustSign.add(producer);
  }

  #revoke({ targets }: Control): void {
    for (const key of targets.map((target) => this.#keys.get(target))) if (key) key.isRevoked = true;
  }

  async #addBatch(seq: number, { signature }: Control): Promise<void> {
    if (!signature || signature.count >= 2 ** 32) throw refusal("the signature record holds no signature");
    const { count, root, value } = signature;
    const key = this.#keys.get(signature.key);
    if (!key) throw refusal(`the key ${signature.key} is not registered earlier in the bundle`);
    if (key.isRevoked) throw refusal(`the key ${signature.key} is revoked`);
    this.#batches.set(seq, { producer: key.producer, count, root });
    if (!(await isSignature(key.publicKey, batchMessage(count, root), value))) {
      throw refusal("the producer's signature does not hold");
    }
  }
}
