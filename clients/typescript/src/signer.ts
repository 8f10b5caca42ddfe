import { type Bytes, concat, fromHex, randomHex, utf8 } from "./bytes.js";
import { sha256, subtle } from "./crypto.js";
import { parse } from "./json/parse.js";
import { stringify } from "./json/stringify.js";
import { entryHash, Tree } from "./merkle.js";
import { VerifierKey } from "./note.js";
import { type Schemas, type Signal, stamp } from "./records.js";
import { batchMessage, hashBody, hashStatement } from "./statement.js";

/** A signal in the JSON that is sent. */
type Sent = Schemas["Signal"] & { id: string; salt: string };

/** A signature and the records that it covers, as `POST /v1/records` takes them. */
export type SignedBatch = [Schemas["SignatureLine"], ...Sent[]];

/** WebCrypto takes an Ed25519 seed only inside this PKCS #8 wrapping (RFC 8410). */
const PKCS8_PREFIX = Uint8Array.of(48, 46, 2, 1, 0, 48, 5, 6, 3, 43, 101, 112, 4, 34, 4, 32);
/** How many statements are hashed at once. */
const OVERLAP = 256;

/** A producer's Ed25519 key. */
export class Signer {
  readonly #secret: CryptoKey;

  private constructor(
    /** The key to register with `producer-key add`, in hex. */
    readonly publicKey: string,
    secret: CryptoKey,
  ) {
    this.#secret = secret;
  }

  /** A new secret, for you to keep. */
  static newSecret(): string {
    return randomHex(32);
  }

  /** The key of a secret of 64 hex digits, from `newSecret` or the file that `producer-key new` writes. */
  static async fromSecret(secret: string): Promise<Signer> {
    const seed = typeof secret === "string" && fromHex(secret.trim().toLowerCase(), 32);
    if (!seed)
      throw new TypeError("a producer's secret is 64 hex digits, as `whyledger producer-key new` writes it");
    const key = await subtle().importKey("pkcs8", concat([PKCS8_PREFIX, seed]), "Ed25519", true, ["sign"]);
    const { x } = await subtle().exportKey("jwk", key);
    if (!x) throw new Error("this runtime's WebCrypto gives no public half of an Ed25519 key");
    return new Signer(Uint8Array.fromBase64(x, { alphabet: "base64url" }).toHex(), key);
  }

  /**
   * Signs one producer's signals as a batch, with no server at hand. `ledgerKey` is the verifier
   * key of the ledger that they are for, as `whyledger key` prints it.
   */
  async sign(signals: readonly Signal[], ledgerKey: string): Promise<SignedBatch> {
    // A copy in plain JSON: what is hashed is what is sent, even if the caller changes a value meanwhile.
    const salted = signals.map((signal) => ({ ...stamp(signal), salt: signal.salt ?? randomHex(16) }));
    const records = parse(stringify(salted)) as Sent[];
    const origin = (await VerifierKey.parse(ledgerKey, "ledger")).name;

    const tree = new Tree();
    for (let start = 0; start < records.length; start += OVERLAP) {
      const statements = records.slice(start, start + OVERLAP).map((record) => statementOf(origin, record));
      for (const statement of await Promise.all(statements)) tree.add(entryHash(statement));
    }
    const message = batchMessage(records.length, await tree.root());
    const value = new Uint8Array(await subtle().sign("Ed25519", this.#secret, message)).toHex();
    return [{ signature: { key: this.publicKey, count: records.length, value } }, ...records];
  }
}

/** A record of the wrong shape is hashed as well as can be, so that the server gets to say what is wrong. */
async function statementOf(origin: string, record: Sent): Promise<Bytes> {
  const { producedBy = "", producedAt, derivedFrom } = (record as Partial<Sent>).provenance ?? {};
  const supersedes = record.supersedes ?? undefined;
  const listed = Array.isArray(derivedFrom) ? derivedFrom : [];
  const statement = {
    id: record.id,
    kind: record.kind ?? "signal",
    producedBy,
    producedAt,
    // Adding zero turns -0 into 0.
    confidence: record.confidence === null ? undefined : Number(record.confidence) + 0,
    visibility: record.visibility ?? "internal",
    supersedes,
    parents: [...new Set(supersedes === undefined ? listed : [...listed, supersedes])],
  };
  const salt = fromHex(record.salt) ?? new Uint8Array();
  return hashStatement(origin, statement, await hashBody(salt, await bodyOf(record)));
}

async function bodyOf({ kind, value = null, provenance, subjects, labels }: Partial<Sent>): Promise<string> {
  let details = provenance?.details;
  if (kind === "evidence" && details?.sourceUri === undefined && details?.payloadHash === undefined) {
    details = { ...details, payloadHash: `sha256:${(await sha256(utf8(stringify(value)))).toHex()}` };
  }
  const unlessEmpty = (part?: object | null) => (Object.keys(part ?? {}).length > 0 ? part : undefined);
  return stringify({
    value,
    rationale: provenance?.rationale,
    details: unlessEmpty(details),
    subjects: unlessEmpty(subjects),
    labels: unlessEmpty(labels),
  });
}
