import type { Reply } from "./attempt.js";
import {
  ConnectionError,
  StatusError,
  UnknownOutcomeError,
  WhyledgerError,
  withoutSignature,
} from "./errors.js";
import { follow } from "./feed.js";
import { parse } from "./json/parse.js";
import { stringify } from "./json/stringify.js";
import { Listing, type Paging } from "./listing.js";
import { parseCheckpoint } from "./note.js";
import type { Gap, LedgerRecord, Receipt, Reference, Schemas, Signal, Stamped } from "./records.js";
import { stamp } from "./records.js";
import type {
  Answer,
  Arguments,
  Body,
  GetRoute,
  PagedRoute,
  PostRoute,
  Query,
  UploadRoute,
} from "./routes.js";
import type { Signer } from "./signer.js";
import { readAll, readText } from "./streams.js";
import { targetOf } from "./target.js";
import { type CallOptions, type LedgerOptions, Transport } from "./transport.js";

export interface AppendOptions extends CallOptions {
  /** Signs the batch, all of which must then be this key's producer's. */
  signer?: Signer | undefined;
}

/** A paged route's parameters. A listing gives items, so it has no `count`; `get` has. */
export type Filters<P extends PagedRoute, Given extends string = never> = Paging &
  Omit<Query<P>, Given | "count" | "limit">;

/** Records, in pages that also carry their gaps, successors and erasures. */
export type Records<T = unknown> = Listing<LedgerRecord<T>, Schemas["Chain"]>;

type ListMember<Page> = {
  [Name in keyof Page]-?: NonNullable<Page[Name]> extends unknown[] ? Name : never;
}[keyof Page];
type ItemOf<List> = NonNullable<List> extends (infer Item)[] ? Item : never;

/** One organization's ledger on a whyledger server. It connects with each call, and needs no closing. */
export class Ledger {
  readonly #transport: Transport;
  /** Any of the ledger's keys names its origin, which is all that signing needs. */
  #key: string | undefined;

  constructor(options: LedgerOptions) {
    this.#transport = new Transport(options);
  }

  /** Appends a signal. Once this returns, it survives a power cut. */
  append(signal: Signal, options?: AppendOptions): Promise<Receipt>;
  /** Appends signals, all or none, and gives their receipts in order. */
  append(signals: readonly Signal[], options?: AppendOptions): Promise<Receipt[]>;
  async append(input: Signal | readonly Signal[], { signer, signal }: AppendOptions = {}): Promise<unknown> {
    const isBatch = Array.isArray(input);
    const stamped = (isBatch ? (input as Signal[]) : [input as Signal]).map(stamp);
    if (stamped.length === 0) return [];
    // Written before the first await, so that later changes to a value reach no try.
    const json = stringify(isBatch ? stamped : stamped[0]);
    const sent = () => (isBatch ? parse(json) : [parse(json)]) as Stamped[];
    const body = signer
      ? stringify(await signer.sign(sent(), (this.#key ??= await this.key({ signal }))))
      : json;
    try {
      const call = { target: "/v1/records", body, isIdempotent: true, signal };
      const { receipts } = (await this.#transport.send(call, readAnswer)) as Schemas["Receipts"];
      return isBatch ? receipts : receipts[0];
    } catch (error) {
      if (error instanceof UnknownOutcomeError) error.signals = sent();
      throw signer && error instanceof StatusError ? withoutSignature(error, isBatch) : error;
    }
  }

  /** One record. A missing one is a `StatusError` with the status 404. */
  async record<T = unknown>(id: Reference, options?: CallOptions): Promise<LedgerRecord<T>> {
    return (await this.get("/v1/record", { id }, options)) as LedgerRecord<T>;
  }

  /** Why a record is so: itself, then all that it derives from, nearest first. */
  lineage<T = unknown>(
    id: Reference,
    filters?: Filters<"/v1/lineage", "id">,
    options?: CallOptions,
  ): Records<T> {
    return this.list("/v1/lineage", "records", { ...filters, id }, options) as Records<T>;
  }

  /** A record and all that derives from it, nearest first. */
  impact<T = unknown>(
    id: Reference,
    filters?: Filters<"/v1/impact", "id">,
    options?: CallOptions,
  ): Records<T> {
    return this.list("/v1/impact", "records", { ...filters, id }, options) as Records<T>;
  }

  /** The records that match every filter. */
  find<T = unknown>(filters?: Filters<"/v1/records">, options?: CallOptions): Records<T> {
    return this.list("/v1/records", "records", filters, options) as Records<T>;
  }

  /** The records that rest on a superseded one. */
  stale<T = unknown>(filters?: Filters<"/v1/stale">, options?: CallOptions): Records<T> {
    return this.list("/v1/stale", "records", filters, options) as Records<T>;
  }

  /** What is missing from the chains, and what was refused. */
  gaps(filters?: Filters<"/v1/gaps">, options?: CallOptions): Listing<Gap, Schemas["Gaps"]> {
    return this.list("/v1/gaps", "gaps", filters, options);
  }

  /** Whether the chains of `id`, or all, are free of open gaps. Look at the answer's `ok`. */
  guard(parameters?: Query<"/v1/guard">, options?: CallOptions): Promise<Schemas["Guard"]> {
    return this.get("/v1/guard", parameters, options);
  }

  /** A shortest route between two records. */
  path(
    from: Reference,
    to: Reference,
    parameters?: Omit<Query<"/v1/path">, "from" | "to">,
    options?: CallOptions,
  ): Promise<Schemas["Chain"]> {
    return this.get("/v1/path", { ...parameters, from, to }, options);
  }

  /** How two records' chains differ. */
  diff(a: Reference, b: Reference, options?: CallOptions): Promise<Schemas["Diff"]> {
    return this.get("/v1/diff", { a, b }, options);
  }

  /** How well each producer's confidence has matched the outcomes. */
  calibration(parameters?: Query<"/v1/calibration">, options?: CallOptions): Promise<Schemas["Calibration"]> {
    return this.get("/v1/calibration", parameters, options);
  }

  /** The ledger's newest verifier key. */
  async key(options?: CallOptions): Promise<string> {
    return (await this.get("/v1/key", {}, options)).key;
  }

  /** The signed checkpoint. Keep it elsewhere, to hold later bundles to it. */
  checkpoint(options?: CallOptions): Promise<string> {
    return this.get("/v1/checkpoint", {}, options);
  }

  /** A bundle, or another `format`, as a stream. One that breaks off fails, and never just ends. */
  async export(parameters?: Query<"/v1/export">, options?: CallOptions): Promise<ReadableStream<Uint8Array>> {
    const call = { target: targetOf("/v1/export", parameters), signal: options?.signal };
    return this.#transport.send(call, (reply) => reply.body);
  }

  /**
   * Each record after the seq `after`, or else each that is appended once the loop has begun. It
   * outlasts lost connections and restarts, and misses and repeats nothing.
   */
  async *feed<T = unknown>(
    { after }: Query<"/v1/feed"> = {},
    options?: CallOptions,
  ): AsyncGenerator<LedgerRecord<T>, void> {
    // Left to the server, the start would be unknown if the connection broke before the first record.
    after ??= await this.#lastSeq(options);
    yield* follow<T>(this.#transport, after, options?.signal);
  }

  async #lastSeq(options?: CallOptions): Promise<number> {
    const checkpoint = parseCheckpoint(await this.checkpoint(options));
    if (!checkpoint) throw new WhyledgerError("GET /v1/checkpoint: the reply is not a checkpoint");
    return checkpoint.size - 1;
  }

  /** Any GET route. */
  async get<P extends GetRoute>(
    route: P,
    ...[parameters, options]: Arguments<Query<P>, CallOptions>
  ): Promise<Answer<P>> {
    const call = { target: targetOf(route, parameters), signal: options?.signal };
    return (await this.#transport.send(call, readAnswer)) as Answer<P>;
  }

  /** Any GET route that comes in pages; `member` is the list in each page. */
  list<P extends PagedRoute, Member extends ListMember<Answer<P>>>(
    route: P,
    member: Member,
    ...[filters, options]: Arguments<Filters<P>, CallOptions>
  ): Listing<ItemOf<Answer<P>[Member]>, Answer<P>> {
    const fetchPage = (parameters: object) =>
      this.get(route, ...([parameters, options] as Arguments<Query<P>, CallOptions>));
    return new Listing(fetchPage, (page) => (page[member] ?? []) as ItemOf<Answer<P>[Member]>[], filters);
  }

  /** Any POST route that takes JSON. It is sent again only if it is certain not to have been carried out. */
  async post<P extends PostRoute>(
    route: P,
    ...[body, options]: Arguments<Body<P>, CallOptions>
  ): Promise<Answer<P, "post">> {
    const call = { target: route, body: stringify(body ?? {}), signal: options?.signal };
    return (await this.#transport.send(call, readAnswer)) as Answer<P, "post">;
  }

  /** Posts a document, byte for byte, to a route that imports or verifies it. It is sent again as `post` is. */
  async upload<P extends UploadRoute>(
    route: P,
    document: string | Uint8Array | Blob,
    ...[parameters, options]: Arguments<Query<P, "post">, CallOptions>
  ): Promise<Answer<P, "post">> {
    if (typeof document !== "string" && !ArrayBuffer.isView(document) && !(document instanceof Blob)) {
      throw new TypeError(`POST ${route}: the document is not a string, a Uint8Array or a Blob`);
    }
    const call = {
      target: targetOf(route, parameters),
      body: new Blob([document as BlobPart]),
      mediaType: route === "/v1/verify" ? "application/octet-stream" : undefined,
      signal: options?.signal,
    };
    return (await this.#transport.send(call, readAnswer)) as Answer<P, "post">;
  }
}

async function readAnswer({ mediaType, body }: Reply, label: string): Promise<unknown> {
  if (mediaType === "application/octet-stream") return readAll(body);
  const text = await readText(body);
  if (mediaType === "text/plain") return text;
  if (mediaType !== "application/json") {
    throw new WhyledgerError(
      `${label}: the reply is ${mediaType || "of no type"}; is the url a whyledger's?`,
    );
  }
  try {
    return parse(text);
  } catch (cause) {
    // A proxy can end a broken reply as if it were whole.
    throw new ConnectionError(`${label}: the reply is cut short, or is not JSON`, { cause });
  }
}
