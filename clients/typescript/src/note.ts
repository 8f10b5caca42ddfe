// Verifier keys and signed checkpoints: C2SP's signed-note, tlog-checkpoint and tlog-cosignature.

import { type Bytes, equal, fromBase64, utf8 } from "./bytes.js";
import { isSignature, sha256 } from "./crypto.js";

const KEY_TYPES = { ledger: 1, witness: 4 };
const KEY = /^([^\s+]+)\+([0-9a-f]{8})\+(\S+)$/;
const NOTE = /^(([^\n]+)\n(0|[1-9]\d*)\n([^\n]+)\n(?:[^\n]+\n)*)\n((?:[^\n]+\n){1,100})$/;
const SIGNATURE_LINE = /^— ([^\s+]+) (\S+)$/;
const NOTE_LENGTH = 1 << 20;

export interface Checkpoint {
  origin: string;
  size: number;
  root: Bytes;
  /** What the signatures cover. */
  text: string;
  /** The bytes of each are its key's id, then the signature. */
  signatures: { name: string; bytes: Bytes }[];
}

/** Reads a signed checkpoint, without asking who signed it. */
export function parseCheckpoint(note: string): Checkpoint | undefined {
  if (note.length > NOTE_LENGTH || /[^\n -\uffff]/.test(note)) return undefined;
  const [, text, origin, size, hash = "", lines = ""] = NOTE.exec(note) ?? [];
  const root = fromBase64(hash);
  if (!text || !origin || root?.length !== 32 || !Number.isSafeInteger(Number(size))) return undefined;
  const signatures = [];
  for (const line of lines.slice(0, -1).split("\n")) {
    const [, name, encoded = ""] = SIGNATURE_LINE.exec(line) ?? [];
    const bytes = fromBase64(encoded);
    if (!name || !bytes || bytes.length <= 4) return undefined;
    signatures.push({ name, bytes });
  }
  return { origin, size: Number(size), root, text, signatures };
}

/** The public key of a ledger, which is named for its origin, or of a witness. */
export class VerifierKey {
  private constructor(
    readonly name: string,
    private readonly role: keyof typeof KEY_TYPES,
    private readonly id: Bytes,
    private readonly publicKey: Bytes,
  ) {}

  static async parse(text: string, role: keyof typeof KEY_TYPES): Promise<VerifierKey> {
    const [, name, spelledId, encoded = ""] = (typeof text === "string" && KEY.exec(text.trim())) || [];
    const typed = fromBase64(encoded);
    if (!name || typed?.length !== 33) {
      throw new TypeError(`the ${role}'s key is not NAME+ID+BASE64, as \`whyledger key\` prints a ledger's`);
    }
    if (typed[0] !== KEY_TYPES[role]) throw new TypeError(`the key of ${name} is not a ${role}'s`);
    const id = (await sha256(utf8(`${name}\n`), typed)).slice(0, 4);
    if (id.toHex() !== spelledId)
      throw new TypeError(`the ${role}'s key has an id that does not match the rest`);
    return new VerifierKey(name, role, id, typed.slice(1));
  }

  /** Whether the checkpoint has a line of this key, and all such lines hold. A ledger signs only for its origin. */
  async hasSigned({ origin, text, signatures }: Checkpoint): Promise<boolean> {
    if (this.role === "ledger" && origin !== this.name) return false;
    const own = signatures.filter(
      ({ name, bytes }) => name === this.name && equal(bytes.slice(0, 4), this.id),
    );
    const verdicts = await Promise.all(own.map(({ bytes }) => this.#holds(text, bytes.slice(4))));
    return own.length > 0 && verdicts.every(Boolean);
  }

  async #holds(text: string, signature: Bytes): Promise<boolean> {
    if (this.role === "ledger") return isSignature(this.publicKey, utf8(text), signature);
    if (signature.length < 8) return false;
    const seconds = new DataView(signature.buffer).getBigUint64(0);
    return isSignature(this.publicKey, utf8(`cosignature/v1\ntime ${seconds}\n${text}`), signature.slice(8));
  }
}

export async function isSignedByAny(checkpoint: Checkpoint, keys: readonly VerifierKey[]): Promise<boolean> {
  return (await Promise.all(keys.map((key) => key.hasSigned(checkpoint)))).includes(true);
}
