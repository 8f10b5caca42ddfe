import { randomHex } from "./bytes.js";
import type { components } from "./openapi.js";

/** Every schema of the server's contract, by name. */
export type Schemas = components["schemas"];

export type Fault = Schemas["Fault"];
export type Gap = Schemas["Gap"];
export type Receipt = Schemas["Receipt"];
export type Visibility = Schemas["Visibility"];

/** A listed kind, or a dotted name of your own. */
export type Kind = Schemas["ListedKind"] | (string & {});

/** A record's id, or anything that has it: a receipt, a record, or a stamped signal. */
export type Reference = string | { readonly id: string };

/** Who produced a record, when, why and from what. */
export interface Provenance extends Omit<Schemas["Provenance"], "producedAt" | "derivedFrom"> {
  /** When; now, if it is missing. */
  producedAt?: Date | string;
  /** The parents, which are stored already or come in the same batch. */
  derivedFrom?: readonly Reference[];
}

/** A value with its confidence and provenance: what is appended. */
export interface Signal<T = unknown> extends Omit<
  Schemas["Signal"],
  "value" | "kind" | "provenance" | "subjects" | "supersedes"
> {
  /** Anything that JSON can hold, and `Date`, `bigint` and `Decimal`. */
  value: T;
  /** `signal` if missing. */
  kind?: Kind;
  provenance: Provenance;
  /** Whom the record is about; what `find` and `erase` go by. */
  subjects?: readonly string[];
  /** The record that this one corrects, which becomes a parent. */
  supersedes?: Reference | null;
}

/** A signal with its id and time fixed, so that it is stored once however often it is sent. */
export interface Stamped<T = unknown> extends Signal<T> {
  id: string;
  supersedes?: string | null;
  provenance: Provenance & { producedAt: Date | string; derivedFrom?: readonly string[] };
}

/** A record as it is read back. `T` is your own claim about its value; nothing checks it. */
export interface LedgerRecord<T = unknown> extends Omit<Schemas["Record"], "value"> {
  /** Missing if the record is `erased` or `hidden`. */
  value?: T;
}

/** Anything without an id passes as it is, for the server to refuse. */
export function idOf(reference: Reference): string {
  return (reference as { id?: string } | null)?.id ?? (reference as string);
}

/** A UUID of version 7, like the ledger's own. Browsers keep `randomUUID` from plain HTTP pages. */
function newId(): string {
  const [time, random] = [Date.now().toString(16).padStart(12, "0"), randomHex(10)];
  const variant = (8 + (parseInt(random.slice(-1), 16) % 4)).toString(16);
  const digits = `${time}7${random.slice(0, 3)}${variant}${random.slice(3, 18)}`;
  return digits.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

/**
 * Gives a copy of the signal with an id and a time, unless it has them. `append` does this itself;
 * call it to name a parent within one batch, or to send a signal again after a crash or an abort.
 */
export function stamp<T>(signal: Signal<T>): Stamped<T> {
  // A JavaScript caller can pass any shape. What is wrong with it is the server's to say.
  const { provenance, supersedes } = signal as Partial<Signal<T>>;
  const { producedAt = new Date(), derivedFrom } = provenance ?? {};
  const parents = Array.isArray(derivedFrom) ? derivedFrom.map(idOf) : derivedFrom;
  return {
    ...signal,
    id: signal.id ?? newId(),
    ...(supersedes && { supersedes: idOf(supersedes) }),
    provenance: provenance && { ...provenance, producedAt, ...(parents && { derivedFrom: parents }) },
  } as Stamped<T>;
}
