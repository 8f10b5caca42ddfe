// Reads checks/vectors, whose README explains the members.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

export interface Vector {
  name: string;
  keep?: string;
  skip?: string;
  at?: string;
  replace?: [string, string];
  key?: string;
  checkpoint?: string;
  witness?: string;
  holds?: Record<string, number>;
  refused?: string;
  says?: string;
}

/** What edits need of a line. Only a record's has an id. */
interface Bundled {
  id?: string;
  seq: number;
  hash: string;
  control?: string;
  provenance: { derivedFrom: string[] };
}

export function vectorFile(name: string): string {
  // This runs from build/test.
  return readFileSync(new URL(`../../../../checks/vectors/${name}`, import.meta.url), "utf8");
}

/** The newest key in a file. */
export function vectorKey(name: string): string {
  return vectorFile(name).trim().split("\n").at(-1) ?? "";
}

/** The edited bundle, and the number of the line `at`, or 0. */
export function apply({ keep, skip, at, replace }: Vector, bundle: string): { text: string; line: number } {
  const [hashes, skipped] = [new Map<string, string>(), new Set<string>()];
  let line = 0;
  const lines = bundle.split("\n").map((text, index) => {
    const { id, seq, hash, control = "{}", provenance } = JSON.parse(text || "{}") as Bundled;
    if (id === undefined) return text;
    const { action = "" } = JSON.parse(control) as { action?: string };
    const matches = (pattern?: string) =>
      pattern && [id, action].some((name) => RegExp(`^(${pattern})$`).test(name));
    hashes.set(id, hash);
    if (matches(at)) line = index + 1;
    if (matches(skip) || (keep && !matches(keep))) {
      skipped.add(id);
      return JSON.stringify({ skip: { from: seq, to: seq + 1, hashes: [hash] } });
    }
    if (!provenance.derivedFrom.some((parent) => skipped.has(parent))) return text;
    return `{"parentHashes":${JSON.stringify(provenance.derivedFrom.map((parent) => hashes.get(parent)))},${text.slice(1)}`;
  });
  const replaceIn = (text = "") => {
    if (replace) assert.match(text, RegExp(replace[0]));
    return replace ? text.replace(RegExp(replace[0]), replace[1]) : text;
  };
  const text =
    line > 0 ? lines.with(line - 1, replaceIn(lines[line - 1])).join("\n") : replaceIn(lines.join("\n"));
  return { text, line };
}
