// "Verifying a bundle" in docs/format.md.

import { parseCheckpoint, VerifierKey } from "../note.js";
import type { Trust } from "./anchors.js";
import { Checker, type Verification, type Verified } from "./checker.js";
import { readHeader } from "./header.js";
import { type BundleSource, linesOf, textOf } from "./lines.js";
import { parseObject } from "./members.js";
import { firstFailure, Refusal } from "./refusal.js";

export interface VerifyOptions {
  /** The ledger's verifier key, or several if it has had several, from a source that you trust. */
  key: string | readonly string[];
  /** An earlier checkpoint that the history must extend. This catches a rollback or a fork. */
  checkpoint?: string | undefined;
  /** The keys of witnesses that must have cosigned. */
  witnesses?: readonly string[] | undefined;
  signal?: AbortSignal | undefined;
}

/** WebCrypto answers each digest late, so the lines of a window are hashed side by side. */
const WINDOW = { lines: 128, bytes: 8 << 20 };

/**
 * Verifies a bundle as it streams in, with no server. What is wrong with the bundle is in the answer;
 * this throws only if an option is malformed or the source fails.
 */
export async function verifyBundle(bundle: BundleSource, options: VerifyOptions): Promise<Verification> {
  const trust = await readTrust(options);
  try {
    return await check(bundle, trust, options.signal);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return {
      ok: false,
      faults: [{ code: error.code, message: error.message, pointer: "", line: error.line }],
    };
  }
}

async function readTrust({
  key,
  checkpoint,
  witnesses = [],
  signal,
  ...unknown
}: VerifyOptions): Promise<Trust> {
  signal?.throwIfAborted();
  // A misspelt option would be a check that is silently not made.
  for (const name of Object.keys(unknown)) {
    throw new TypeError(`unknown option "${name}"; the options are key, checkpoint, witnesses and signal`);
  }
  const keys = await Promise.all([key].flat().map((text) => VerifierKey.parse(text, "ledger")));
  if (keys.length === 0)
    throw new TypeError("a bundle is verified against its ledger's key, and none is given");
  const earlier = checkpoint === undefined ? undefined : parseCheckpoint(`${checkpoint.trim()}\n`);
  if (checkpoint !== undefined && !earlier) {
    throw new TypeError("the earlier checkpoint is not as `whyledger checkpoint` prints one");
  }
  return {
    keys,
    earlier,
    witnesses: await Promise.all(witnesses.map((text) => VerifierKey.parse(text, "witness"))),
  };
}

async function check(bundle: BundleSource, trust: Trust, signal: AbortSignal | undefined): Promise<Verified> {
  let checker: Checker | undefined;
  let [number, lastFilled, windowBytes] = [0, 1, 0];
  const window: Promise<void>[] = [];

  async function addLine(bytes: Uint8Array | undefined, line: number): Promise<void> {
    try {
      const text = textOf(bytes, line === 1);
      if (text === undefined) return;
      lastFilled = line;
      const members = parseObject(text, "the line");
      if (checker) await checker.add(members, line);
      else checker = new Checker(await readHeader(members, trust.keys), trust);
    } catch (error) {
      throw blame(error, line);
    }
  }

  for await (const bytes of linesOf(bundle)) {
    signal?.throwIfAborted();
    const added = addLine(bytes, ++number);
    // Its failure is looked at with its window's, and must not count as unhandled until then.
    added.catch(() => undefined);
    window.push(added);
    windowBytes += bytes?.length ?? 0;
    if (!checker || window.length >= WINDOW.lines || windowBytes >= WINDOW.bytes) {
      await firstFailure(window.splice(0));
      windowBytes = 0;
    }
  }
  await firstFailure(window);
  if (!checker) throw new Refusal("invalid-document", "the bundle is empty", 1);
  return checker.finish().catch((error: unknown) => {
    throw blame(error, lastFilled);
  });
}

function blame(error: unknown, line: number): unknown {
  if (error instanceof Refusal) error.line ??= line;
  return error;
}
