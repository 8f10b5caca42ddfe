import type { TestContext } from "node:test";
import { Server } from "../scripts/server.js";
import { Ledger, type Provenance, type Signal } from "../src/index.js";

/** Property tests take the same cases on every run. */
export const SEEDED = { seed: 7447, numRuns: 200 };

/** A server with an empty ledger, for the length of one test, and an admin's client. */
export async function start(t: TestContext): Promise<{ server: Server; ledger: Ledger }> {
  const server = await Server.start();
  t.after(() => server.remove());
  return { server, ledger: new Ledger({ url: server.url, token: server.token }) };
}

export function signalOf<T>(
  value: T,
  more: Partial<Signal<T>> = {},
  provenance: Partial<Provenance> = {},
): Signal<T> {
  return {
    value,
    confidence: 1,
    ...more,
    provenance: { producedBy: "adapter:ats", rationale: "For a test", ...provenance },
  };
}

export function numbered(count: number): Signal<number>[] {
  return Array.from({ length: count }, (_, index) => signalOf(index));
}

export function ids(records: readonly { id: string }[]): string[] {
  return records.map((record) => record.id);
}
