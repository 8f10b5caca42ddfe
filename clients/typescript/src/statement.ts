// What a producer signs and a verifier recomputes: "What is hashed" in docs/format.md.

import { type Bytes, bigEndian, concat, utf8 } from "./bytes.js";
import { sha256, sha256Of } from "./crypto.js";

const STATEMENT_TAG = utf8("whyledger/statement/1\n");
const BATCH_TAG = utf8("whyledger/batch/1\n");

/** In the order of the byte that stands for each. */
export const VISIBILITIES = ["public", "internal", "restricted"] as const;

export interface Statement {
  id: string;
  kind: string;
  producedBy: string;
  producedAt: string | undefined;
  confidence: number | undefined;
  visibility: (typeof VISIBILITIES)[number];
  supersedes: string | undefined;
  parents: readonly string[];
}

/** A value behind its length. An absent one is empty. */
export function field(value: string | Bytes = ""): Bytes[] {
  const bytes = ArrayBuffer.isView(value) ? value : utf8(value);
  return [bigEndian(bytes.length, 2), bytes];
}

function double(value: number): Bytes {
  const view = new DataView(new ArrayBuffer(8));
  view.setFloat64(0, value);
  return new Uint8Array(view.buffer);
}

export function hashBody(salt: Bytes, body: string): Promise<Bytes> {
  return sha256(salt, utf8(body));
}

/** A restored ledger's origin has a suffix, which its statements leave out. */
export const firstOrigin = (origin: string): string => origin.replace(/~.*/s, "");

export function hashStatement(origin: string, statement: Statement, bodyDigest: Bytes): Promise<Bytes> {
  const { id, kind, producedBy, producedAt, confidence, visibility, supersedes, parents } = statement;
  const parts = [STATEMENT_TAG];
  for (const text of [firstOrigin(origin), id, kind, producedBy, producedAt]) parts.push(...field(text));
  parts.push(...field(confidence === undefined ? "" : double(confidence)));
  parts.push(Uint8Array.of(VISIBILITIES.indexOf(visibility)), ...field(supersedes), bodyDigest);
  for (const parent of parents) parts.push(...field(parent));
  return sha256Of(concat(parts));
}

/** What a producer's key signs for `count` statements whose tree has this root. */
export function batchMessage(count: number, root: Bytes): Bytes {
  return concat([BATCH_TAG, bigEndian(count, 4), root]);
}
