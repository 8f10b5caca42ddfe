// A bundle's first line (step 1).

import { type Checkpoint, isSignedByAny, parseCheckpoint, type VerifierKey } from "../note.js";
import type { Schemas } from "../records.js";
import { FLAG, listOf, type Members, oneOf, TEXT } from "./members.js";
import { quote, Refusal } from "./refusal.js";

const VERSION = "whyledger/1";

export interface Header {
  scope: Schemas["Scope"];
  root: string | undefined;
  checkpoint: Checkpoint;
  witnessed: string[];
  unrecorded: boolean;
}

export async function readHeader(members: Members, keys: readonly VerifierKey[]): Promise<Header> {
  const version = members.optional("bundle", TEXT);
  if (version !== VERSION) {
    const found =
      version === undefined ? "this is not a whyledger bundle" : `unknown format ${quote(version)}`;
    throw new Refusal("invalid-document", `${found}; the first line must have "bundle":"${VERSION}"`);
  }
  const scope = members.required("scope", oneOf(["ledger", "why", "selection"]));
  const root = members.optional("root", TEXT);
  const checkpoint = parseCheckpoint(members.required("checkpoint", TEXT));
  const witnessed = members.optional("witnessed", listOf(TEXT)) ?? [];
  const unrecorded = members.optional("unrecorded", FLAG) ?? false;
  members.finish();
  if ((root !== undefined) !== (scope === "why")) {
    throw new Refusal("invalid-document", "root must be present exactly when the scope is why");
  }
  if (!checkpoint) throw new Refusal("bad-checkpoint", "the checkpoint is malformed");
  if (!keys.some((key) => key.name === checkpoint.origin)) {
    throw new Refusal(
      "bad-checkpoint",
      `the checkpoint's origin ${quote(checkpoint.origin)} is not the key's name`,
    );
  }
  if (!(await isSignedByAny(checkpoint, keys))) {
    throw new Refusal("bad-checkpoint", "the checkpoint is not signed by this key");
  }
  return { scope, root, checkpoint, witnessed, unrecorded };
}
