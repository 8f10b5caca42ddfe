// What a provider signs for a frame: "Providers' frames" in docs/format.md.

import { type Bytes, bigEndian, fromBase64, utf8 } from "../bytes.js";
import { sha256 } from "../crypto.js";
import { PathWalker } from "../merkle.js";
import { COUNT, listOf, type Members, OBJECT, spelled, TEXT } from "./members.js";

const TAG = "contextgraph/attest/1/";
const OPTIONAL_LINK_MEMBERS = ["uri", "range", "digest", "method", "by"];
const PACKED_PATH = spelled("base64 of whole hashes", (text) => {
  const packed = fromBase64(text);
  if (!packed || packed.length % 32 !== 0) return undefined;
  return Array.from({ length: packed.length / 32 }, (_, index) => packed.slice(32 * index, 32 * index + 32));
});

export interface Frame {
  id: string;
  content: string | undefined;
  digest: string | undefined;
  /** Each link of its provenance, as it is hashed. */
  links: Bytes[][];
}

function str(text: string): Bytes[] {
  const bytes = utf8(text);
  return [bigEndian(bytes.length, 4), bytes];
}

function opt(text: string | undefined): Bytes[] {
  return text === undefined ? [Uint8Array.of(0)] : [Uint8Array.of(1), ...str(text)];
}

export function readFrame(frame: Members): Frame {
  return {
    id: frame.required("id", TEXT),
    content: frame.given("content", TEXT),
    digest: frame.given("content_digest", TEXT),
    links: (frame.given("provenance", listOf(OBJECT)) ?? []).map((link) => [
      ...str(link.required("type", TEXT)),
      ...OPTIONAL_LINK_MEMBERS.flatMap((name) => opt(link.given(name, TEXT))),
    ]),
  };
}

export async function commitmentOf({ id, digest, links }: Frame, declaredName: string): Promise<Bytes> {
  let head = await sha256(utf8(`${TAG}genesis`));
  for (const link of links) head = await sha256(utf8(`${TAG}link`), head, ...link);
  return sha256(utf8(`${TAG}frame`), ...str(declaredName), ...str(id), ...opt(digest), head);
}

/** The root of its result that a commitment's inclusion proof leads to, if any. */
export function resultRoot(commitment: Bytes, proof: Members): Promise<Bytes | undefined> {
  const [index, count] = [proof.required("leafIndex", COUNT), proof.required("leafCount", COUNT)];
  return new PathWalker().root(commitment, index, count, proof.required("path", PACKED_PATH));
}
