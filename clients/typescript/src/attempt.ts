// One try at a request.

import type { Bytes } from "./bytes.js";
import { ConnectionError, StatusError } from "./errors.js";
import type { Schemas } from "./records.js";
import { readText } from "./streams.js";

export interface Attempt {
  /** The method and route, for messages. It has no query, which may name a person. */
  label: string;
  url: URL;
  init: RequestInit;
  fetch: typeof fetch;
  timeout: number;
  signal: AbortSignal | undefined;
}

export interface Reply {
  mediaType: string;
  body: ReadableStream<Bytes>;
}

/** A failed try, with what decides whether to make another. */
export class Failure extends Error {
  constructor(
    readonly error: ConnectionError | StatusError,
    /** Whether the server may have carried the request out. */
    readonly isInDoubt: boolean,
    /** The pause that the server asked for, in milliseconds. */
    readonly retryAfter = 0,
  ) {
    super(error.message);
  }
}

const PASSING_STATUSES = [408, 429, 502, 503, 504];
/** How Node and Bun say that no connection was made. Browsers do not tell. */
const UNSENT_CODES = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "ConnectionRefused"];

/** Gives a successful reply, or throws a `Failure`, or the signal's reason. */
export async function attempt({ label, url, init, fetch, timeout, signal }: Attempt): Promise<Reply> {
  signal?.throwIfAborted();
  const connection = new AbortController();
  const abort = () => connection.abort();
  const release = () => signal?.removeEventListener("abort", abort);
  signal?.addEventListener("abort", abort);

  /** Waits for the server. The clock runs only here, so a slow reader never times out. */
  async function hear<T>(listen: () => Promise<T>): Promise<T> {
    const timer = timeout < 2 ** 31 ? setTimeout(abort, timeout) : undefined;
    try {
      return await listen();
    } catch (error) {
      release();
      signal?.throwIfAborted();
      const cause = rootCause(error);
      const why = connection.signal.aborted ? `nothing came for ${timeout} ms` : cause.message || cause.code;
      throw new ConnectionError(`${label}: the connection to ${url.host} failed: ${why}`, { cause: error });
    } finally {
      clearTimeout(timer);
    }
  }

  let response;
  try {
    // Following a redirect could hand the token, or the records, to another host.
    response = await hear(() => fetch(url, { ...init, redirect: "manual", signal: connection.signal }));
  } catch (error) {
    if (!(error instanceof ConnectionError)) throw error;
    throw new Failure(error, !UNSENT_CODES.includes(rootCause(error).code ?? ""));
  }
  const reader = response.body?.getReader();
  const body = new ReadableStream<Bytes>(
    {
      async pull(stream) {
        const chunk = reader && (await hear(() => reader.read())).value;
        if (chunk) return stream.enqueue(chunk);
        release();
        stream.close();
      },
      cancel() {
        release();
        abort();
      },
    },
    { highWaterMark: 0 },
  );
  const reply = { mediaType: response.headers.get("content-type")?.split(";")[0] ?? "", body };
  if (response.ok) return reply;
  const failure = await failureOf(label, response, reply);
  signal?.throwIfAborted();
  throw failure;
}

/** Whether another try could go better. */
export function isPassing(error: unknown): boolean {
  return (
    error instanceof ConnectionError ||
    (error instanceof StatusError && PASSING_STATUSES.includes(error.status))
  );
}

function rootCause(error: unknown): { message?: string; code?: string } {
  if (!(error instanceof Error)) return { message: String(error) };
  return error.cause instanceof Error ? rootCause(error.cause) : error;
}

async function failureOf(label: string, response: Response, reply: Reply): Promise<Failure> {
  const { status, statusText, headers } = response;
  const problem = await readProblem(reply);
  // A browser hides a redirect's status, and gives 0.
  const isRedirect = status < 400;
  const detail = isRedirect
    ? `the server redirects to ${headers.get("location")?.split("?")[0] ?? "another address"}; give that as the url`
    : (problem?.detail ?? statusText);
  const error = new StatusError(`${label}: ${status || "3xx"} ${detail}`, status, problem?.faults);
  // The server's own 503 comes before any work; a proxy's may come after it.
  const isInDoubt = status >= 500 && !(status === 503 && problem);
  const retryAfter = 1000 * Number(headers.get("retry-after")) || 0;
  return new Failure(error, isInDoubt, retryAfter);
}

async function readProblem(reply: Reply): Promise<Schemas["Problem"] | undefined> {
  try {
    if (reply.mediaType !== "application/problem+json") return void (await reply.body.cancel());
    const problem = JSON.parse(await readText(reply.body)) as Schemas["Problem"];
    return Array.isArray(problem.faults) ? problem : undefined;
  } catch {
    // The status is the news; a body that cannot be read adds nothing to it.
    return undefined;
  }
}
