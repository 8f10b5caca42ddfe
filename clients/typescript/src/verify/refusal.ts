import type { Fault } from "../records.js";

/** Why a bundle does not hold. */
export class Refusal extends Error {
  constructor(
    readonly code: Fault["code"],
    message: string,
    /** Counted from 1, blank lines included. */
    public line?: number,
  ) {
    super(message);
  }
}

/** Lets checks run side by side, and fails with the earliest in the list, not the quickest. */
export async function firstFailure(checks: readonly (Promise<unknown> | undefined)[]): Promise<void> {
  for (const outcome of await Promise.allSettled(checks.filter((check) => check !== undefined))) {
    if (outcome.status === "rejected") throw outcome.reason;
  }
}

export function quote(text: string): string {
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}…` : text);
}
