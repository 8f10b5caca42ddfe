// Sends requests with the token, and decides which to send again.

import { attempt, Failure, isPassing, type Reply } from "./attempt.js";
import { ConnectionError, UnknownOutcomeError } from "./errors.js";

export interface LedgerOptions {
  /** The server's address, with any path that a proxy puts before `/v1`. By default `http://127.0.0.1:7447`. */
  url?: string | URL | undefined;
  /** The token, which decides the organization. `undefined` is refused, so a variable can be passed as it is. */
  token: string | undefined;
  /** How often a failed request is sent again, where that is safe. By default 6, over about 10 seconds. */
  retries?: number;
  /** How long the server may stay silent, in milliseconds. By default 60,000. */
  timeout?: number;
  /** Stands in for the global `fetch`. */
  fetch?: typeof fetch;
}

export interface CallOptions {
  /** Ends the call, its retries and its stream, with the signal's reason. */
  signal?: AbortSignal | undefined;
}

export interface Call extends CallOptions {
  /** The path and query. */
  target: string;
  /** Makes it a POST. */
  body?: string | Blob;
  mediaType?: string;
  /** Whether a POST that is carried out twice does no more than once. */
  isIdempotent?: boolean;
}

const FIRST_PAUSE = 200;
const LONGEST_PAUSE = 5000;
const LONGEST_RETRY_AFTER = 60_000;

/** Waits longer with each failure, and unevenly, so that clients do not return together. */
export function backOff(failures: number, signal: AbortSignal | undefined, atLeast = 0): Promise<void> {
  const pause = Math.min(FIRST_PAUSE * 2 ** failures, LONGEST_PAUSE) * (0.75 + Math.random() / 4);
  return new Promise<void>((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, signal?.aborted ? 0 : Math.max(pause, atLeast));
    signal?.addEventListener("abort", wake);
  }).then(() => signal?.throwIfAborted());
}

function baseOf(url: string | URL): string {
  const parsed = /^https?:\/\//i.test(String(url)) && URL.canParse(url) ? new URL(url) : undefined;
  if (!parsed || parsed.username || parsed.password || parsed.search) {
    throw new TypeError("url must be like http://127.0.0.1:7447, with no user, password or query");
  }
  return parsed.origin + parsed.pathname.replace(/\/+$/, "");
}

export class Transport {
  readonly #base: string;
  readonly #authorization: string;
  readonly #retries: number;
  readonly #timeout: number;
  readonly #fetch: typeof fetch | undefined;

  constructor({ url = "http://127.0.0.1:7447", token, retries = 6, timeout = 60_000, fetch }: LedgerOptions) {
    // Left to fetch, a malformed token would be quoted in the error.
    if (!token || !/^[!-~]+$/.test(token.trim())) {
      throw new TypeError("token is missing or malformed; `whyledger token create` makes one");
    }
    if (!(retries >= 0 && timeout > 0)) throw new TypeError("retries must be 0 or more, and timeout above 0");
    this.#base = baseOf(url);
    this.#authorization = `Bearer ${token.trim()}`;
    this.#retries = retries;
    this.#timeout = timeout;
    this.#fetch = fetch;
  }

  /** Sends the call until `read` has made something of a reply, or another try would be futile or unsafe. */
  async send<T>(call: Call, read: (reply: Reply, label: string) => T | Promise<T>): Promise<T> {
    const { target, body, mediaType = "application/json", signal } = call;
    const isChange = body !== undefined;
    const method = isChange ? "POST" : "GET";
    const label = `${method} ${target.split("?")[0]}`;
    if (!target.startsWith("/")) throw new TypeError(`${label}: a route starts with /v1/`);
    const headers = { authorization: this.#authorization, ...(isChange && { "content-type": mediaType }) };
    const [url, init, timeout] = [new URL(this.#base + target), { method, headers, body }, this.#timeout];

    let isInDoubt = false;
    for (let failures = 0; ; failures++) {
      try {
        return await read(
          await attempt({ label, url, init, fetch: this.#fetch ?? fetch, timeout, signal }),
          label,
        );
      } catch (thrown) {
        const failure = thrown instanceof ConnectionError ? new Failure(thrown, true) : thrown;
        if (!(failure instanceof Failure)) throw failure;
        isInDoubt ||= isChange && failure.isInDoubt;
        const isSafe = !isInDoubt || call.isIdempotent;
        if (!isSafe || !isPassing(failure.error) || failures >= this.#retries) {
          throw isInDoubt ? new UnknownOutcomeError(failure.error) : failure.error;
        }
        await backOff(failures, signal, Math.min(failure.retryAfter, LONGEST_RETRY_AFTER));
      }
    }
  }
}
