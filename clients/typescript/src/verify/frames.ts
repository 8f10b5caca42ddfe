// Step 8: what the ledger says of each provider's frame is so.

import { type Bytes, equal, utf8 } from "../bytes.js";
import { isSignature, sha256 } from "../crypto.js";
import type { Schemas } from "../records.js";
import { commitmentOf, type Frame, readFrame, resultRoot } from "./commitment.js";
import type { Control } from "./control.js";
import { HASH, hexOf, type Members, OBJECT, parseObject, readHash, TEXT } from "./members.js";
import type { BundledRecord } from "./record.js";
import { Refusal } from "./refusal.js";

/** A provider's key, and how many frames it was shown to have signed. */
export type Attestor = Omit<Schemas["Attestor"], "notBefore" | "notAfter">;

interface TrustedKey {
  producer: string;
  publicKey: Bytes;
  terms: NonNullable<Control["trust"]>;
  attestor: Attestor;
  /** The frames of one result share a signature, which is checked once. */
  last?: { claim: string; holds: Promise<boolean> };
}

const PRODUCER_PREFIX = /^adapter:cgp\//;

function refusal(why: string): Refusal {
  return new Refusal("bad-signature", why);
}

export class Frames {
  readonly #keys = new Map<number, TrustedKey>();

  get attestors(): Attestor[] {
    return [...this.#keys.values()].map((key) => key.attestor).filter((attestor) => attestor.frames > 0);
  }

  /** Takes in the next record at once; only the cryptography is left to finish later. */
  async add(record: BundledRecord, control: Control): Promise<void> {
    this.#applyTrust(record.seq, control);
    if (!control.frame) return;
    await this.#check(record, control.frame).catch((error: unknown) => {
      // The line is as it was hashed, so a malformed frame is the ledger's false claim.
      throw error instanceof Refusal ? refusal(error.message) : error;
    });
  }

  async #check(record: BundledRecord, judged: NonNullable<Control["frame"]>): Promise<void> {
    const { verdict, contentMatches, key: keySeq = -1 } = judged;
    const isSigned = verdict === "Valid" || verdict === "ValidIdentityOnly";
    const key = isSigned ? this.#keys.get(keySeq) : undefined;
    if (isSigned && (key?.attestor.status !== "trusted" || key.producer !== record.producedBy)) {
      throw refusal("the frame's key is not trusted for its producer");
    }
    if (!("text" in record.body)) return;

    const body = parseObject(record.body.text, "the frame's body");
    const [frame, details] = [readFrame(body.required("value", OBJECT)), body.required("details", OBJECT)];
    if ((await matchesDigest(frame)) !== contentMatches) throw refusal("contentMatches is not so");
    if (!key) return;
    const { notBefore = record.recordedAt, notAfter = record.recordedAt, name } = key.terms;
    if (record.recordedAt < notBefore || record.recordedAt > notAfter) {
      throw refusal("the frame arrived outside its key's window");
    }
    if (
      details.given("provider", TEXT) !== key.attestor.provider ||
      details.given("declaredName", TEXT) !== name
    ) {
      throw refusal("the frame's key is trusted for another provider or name");
    }
    if ((verdict === "Valid") !== (frame.digest !== undefined)) {
      throw refusal("the verdict must be Valid exactly if the frame has a digest");
    }
    await checkEvidence(await commitmentOf(frame, name), details, key);
    key.attestor.frames++;
  }

  #applyTrust(seq: number, { action, targets, producer, publicKey, trust }: Control): void {
    if (action !== "ledger.cgp.trust" && action !== "ledger.cgp.revoke") return;
    for (const key of targets.map((target) => this.#keys.get(target))) {
      if (key) key.attestor.status = action === "ledger.cgp.trust" ? "replaced" : "revoked";
    }
    if (action !== "ledger.cgp.trust" || producer === undefined || !publicKey || !trust) return;
    const attestor: Attestor = {
      id: seq,
      provider: producer.replace(PRODUCER_PREFIX, ""),
      name: trust.name,
      keyId: trust.keyId,
      publicKey: publicKey.toHex(),
      status: "trusted",
      frames: 0,
    };
    this.#keys.set(seq, { producer, publicKey, terms: trust, attestor });
  }
}

async function matchesDigest({ content, digest }: Frame): Promise<boolean | undefined> {
  if (content === undefined || digest === undefined) return undefined;
  return equal(await sha256(utf8(content)), readHash(digest) ?? new Uint8Array());
}

async function checkEvidence(commitment: Bytes, details: Members, key: TrustedKey): Promise<void> {
  const own = details.given("attestation", OBJECT);
  const attestation = own ?? details.given("resultAttestation", OBJECT);
  if (!attestation) throw refusal("the frame has no attestation");
  const signed = own ? commitment : await resultRoot(commitment, details.required("inclusionProof", OBJECT));
  if (
    attestation.required("key_id", TEXT) !== key.terms.keyId ||
    attestation.required("algorithm", TEXT) !== "ed25519"
  ) {
    throw refusal("the attestation names another key or algorithm");
  }
  if (!signed || !equal(signed, attestation.required("signed_commitment", HASH))) {
    throw refusal("the frame is not what its provider signed");
  }
  const signature = attestation.required("signature", hexOf(64));
  const claim = signed.toHex() + signature.toHex();
  if (key.last?.claim !== claim) key.last = { claim, holds: isSignature(key.publicKey, signed, signature) };
  if (!(await key.last.holds)) throw refusal("the provider's signature does not hold");
}
