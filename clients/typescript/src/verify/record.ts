// A record's line, and its hash.

import { type Bytes, bigEndian, concat, fromHex, utf8 } from "../bytes.js";
import { sha256, sha256Of } from "../crypto.js";
import { entryHash } from "../merkle.js";
import { field, hashBody, hashStatement, type Statement, VISIBILITIES } from "../statement.js";
import {
  COUNT,
  type Form,
  HASH,
  hexOf,
  listOf,
  type Members,
  NAME,
  NUMBER,
  OBJECT,
  oneOf,
  spelled,
  TEXT,
} from "./members.js";

export interface BundledRecord extends Statement {
  seq: number;
  /** Microseconds since 1970. */
  recordedAt: bigint;
  hash: Bytes;
  body: { salt: Bytes; text: string } | { digest: Bytes; isErased: boolean };
  control: string | undefined;
  extensions: Bytes | undefined;
  parentHashes: Bytes[] | undefined;
  signaturePath: Bytes[] | undefined;
}

const LEAF_VERSION = Uint8Array.of(1);
/** What a leaf of 4 KiB has room for beside its other parts. */
const EXTENSION_BYTES = 4096 - 117;

const NAMES = listOf(NAME);
const HASHES = listOf(HASH);
const SALT = hexOf(16);
const VISIBILITY = oneOf(VISIBILITIES);
const TRUE: Form<true> = { description: "true", read: (json) => json === "true" || undefined };
const EXTENSIONS = spelled("lower-case hex that fits a leaf of 4 KiB", (text) =>
  text.length <= 2 * EXTENSION_BYTES ? fromHex(text) : undefined,
);
const INSTANT = spelled("in UTC with six decimals", (text) => {
  const [, seconds, micros] = /^(\d{4}-.{14})\.(\d{6})Z$/.exec(text) ?? [];
  const date = new Date(`${seconds}Z`);
  // Date takes February 30 for a day in March, so the time is spelt out again.
  return micros && date.toJSON() === `${seconds}.000Z`
    ? BigInt(date.getTime()) * 1000n + BigInt(micros)
    : undefined;
});

export function readRecord(members: Members): BundledRecord {
  const provenance = members.required("provenance", OBJECT);
  const record = {
    id: members.required("id", NAME),
    kind: members.required("kind", NAME),
    producedBy: provenance.required("producedBy", NAME),
    producedAt: provenance.nullable("producedAt", NAME),
    parents: provenance.required("derivedFrom", NAMES),
    confidence: members.nullable("confidence", NUMBER),
    visibility: members.required("visibility", VISIBILITY),
    supersedes: members.optional("supersedes", NAME),
    seq: members.required("seq", COUNT),
    recordedAt: members.required("recordedAt", INSTANT),
    hash: members.required("hash", HASH),
    body: readBody(members),
    control: members.optional("control", TEXT),
    extensions: members.optional("extensions", EXTENSIONS),
    parentHashes: members.optional("parentHashes", HASHES),
    signaturePath: members.optional("signaturePath", HASHES),
  };
  provenance.finish();
  members.finish();
  return record;
}

/** The three forms exclude each other, so the others' members stay unread and are refused. */
function readBody(members: Members): BundledRecord["body"] {
  const isErased = members.optional("erased", TRUE) ?? false;
  if (isErased || members.optional("hidden", TRUE))
    return { digest: members.required("bodyDigest", HASH), isErased };
  return { salt: members.required("salt", SALT), text: members.required("body", TEXT) };
}

export async function statementOf(origin: string, record: BundledRecord): Promise<Bytes> {
  const { body } = record;
  return hashStatement(origin, record, "digest" in body ? body.digest : await hashBody(body.salt, body.text));
}

/** Hashes leaves. Each digest is a slow call, so those that most records share are kept. */
export class LeafHasher {
  readonly #noAncestry = sha256();
  #lastControl = { text: "", digest: Promise.resolve<Bytes>(new Uint8Array()) };

  async hash(record: BundledRecord, statement: Promise<Bytes>, parents: readonly Bytes[]): Promise<Bytes> {
    const ancestry = parents.length > 0 ? sha256Of(concat(parents)) : this.#noAncestry;
    const control = record.control === undefined ? undefined : this.#controlDigest(record.control);
    return entryHash(
      LEAF_VERSION,
      bigEndian(record.seq, 8),
      bigEndian(record.recordedAt, 8),
      await statement,
      await ancestry,
      ...field(await control),
      ...field(record.extensions),
    );
  }

  #controlDigest(text: string): Promise<Bytes> {
    if (text !== this.#lastControl.text) this.#lastControl = { text, digest: sha256Of(utf8(text)) };
    return this.#lastControl.digest;
  }
}
