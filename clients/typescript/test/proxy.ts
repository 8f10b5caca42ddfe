// Stands between a client and its server, and fails as it is told.

import { once } from "node:events";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import type { TestContext } from "node:test";
import type { Server } from "../scripts/server.js";
import { Ledger, type LedgerOptions } from "../src/index.js";

/** What to do with one request. `forward` sends it to the server. */
export type Behaviour = (response: ServerResponse, forward: () => Promise<IncomingMessage>) => unknown;

export const pass: Behaviour = async (response, forward) => {
  const reply = await forward();
  response.writeHead(reply.statusCode ?? 500, reply.headers);
  reply.on("error", () => response.destroy()).pipe(response);
};

export const dropBeforeCommit: Behaviour = (response) => response.destroy();

export const dropAfterCommit: Behaviour = async (response, forward) => {
  await buffer(await forward());
  response.destroy();
};

export const staySilent: Behaviour = () => undefined;

/** Passes the reply's first bytes, and then does as `end` says. */
export function cutAfter(length: number, end: Behaviour = dropBeforeCommit): Behaviour {
  return async (response, forward) => {
    const reply = await forward();
    response.writeHead(reply.statusCode ?? 500, { "content-type": reply.headers["content-type"] });
    let left = length;
    for await (const chunk of reply as AsyncIterable<Buffer>) {
      await new Promise((written) => response.write(chunk.subarray(0, left), written));
      left -= chunk.length;
      if (left <= 0) break;
    }
    // A reset can overtake bytes that the client has not read yet.
    setTimeout(() => end(response, forward), 20);
  };
}

export function answer(status: number, headers: Record<string, string> = {}, body = ""): Behaviour {
  return (response) => response.writeHead(status, headers).end(body);
}

/** The 503 of a server whose queue is full. */
export function busy(retryAfter = "0"): Behaviour {
  const problem = {
    type: "about:blank",
    title: "Service Unavailable",
    status: 503,
    detail: "busy",
    faults: [],
  };
  return answer(
    503,
    { "content-type": "application/problem+json", "retry-after": retryAfter },
    JSON.stringify(problem),
  );
}

export class Proxy {
  /** One for each coming request. When they run out, requests pass. */
  readonly plan: Behaviour[] = [];
  readonly seen: { target: string; body: string }[] = [];
  /** The requests whose connection is still open. */
  open = 0;
  url = "";

  private constructor(private readonly server: Server) {}

  static async start(t: TestContext, server: Server, ...plan: Behaviour[]): Promise<Proxy> {
    const proxy = new Proxy(server);
    proxy.plan.push(...plan);
    const listener = createServer((request, response) => {
      proxy.#handle(request, response).catch(() => response.destroy());
    });
    await once(listener.listen(0, "127.0.0.1"), "listening");
    t.after(() => listener.close().closeAllConnections());
    proxy.url = `http://127.0.0.1:${(listener.address() as AddressInfo).port}`;
    return proxy;
  }

  client(options: Partial<LedgerOptions> = {}): Ledger {
    return new Ledger({ url: this.url, token: this.server.token, ...options });
  }

  async #handle(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { url: target = "", method, headers } = incoming;
    this.open++;
    response.on("close", () => this.open--);
    const body = await buffer(incoming);
    this.seen.push({ target, body: body.toString() });
    await (this.plan.shift() ?? pass)(response, async () => {
      const onward = request(this.server.url + target, {
        method,
        headers: { ...headers, "accept-encoding": "identity" },
      });
      response.on("close", () => onward.destroy());
      onward.on("error", () => response.destroy());
      return ((await once(onward.end(body), "response")) as [IncomingMessage])[0];
    });
  }
}
