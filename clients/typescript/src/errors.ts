import type { Fault, Stamped } from "./records.js";

/** The base of the errors that a call to the server ends in. */
export class WhyledgerError extends Error {
  override name = "WhyledgerError";
}

/** The server, or a proxy before it, answered with an error. */
export class StatusError extends WhyledgerError {
  override name = "StatusError";

  constructor(
    message: string,
    /** The HTTP status. */
    readonly status: number,
    /** The rules that the input broke, if it was refused. */
    readonly faults: readonly Fault[] = [],
  ) {
    super(message);
  }
}

/** The refusal of a signed batch, as if the signature had not taken the first place in it. */
export function withoutSignature({ message, status, faults }: StatusError, isBatch: boolean): StatusError {
  const moved = faults.map((fault) => {
    if (typeof fault.index !== "number") return fault;
    const index = isBatch && fault.index > 0 ? fault.index - 1 : undefined;
    const within = fault.index > 0 ? fault.pointer.replace(/^\/\d+/, "") : "";
    return { ...fault, index, pointer: index === undefined ? within : `/${index}${within}` };
  });
  const [before, after] = [faults[0]?.pointer, moved[0]?.pointer];
  return new StatusError(before && after ? message.replace(before, () => after) : message, status, moved);
}

/** The server could not be reached, fell silent, or broke off its reply. */
export class ConnectionError extends WhyledgerError {
  override name = "ConnectionError";
}

/** A change may or may not have been made. `cause` is the last failure. */
export class UnknownOutcomeError extends WhyledgerError {
  override name = "UnknownOutcomeError";
  /** What `append` sent. Append these again: each is stored once. */
  declare signals: Stamped[];

  constructor(cause: Error) {
    super(`${cause.message}; it may or may not have been carried out`, { cause });
    // Not enumerable, so that logging the error does not log people's data.
    Object.defineProperty(this, "signals", { value: [], writable: true });
  }
}
