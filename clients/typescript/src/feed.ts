import { createParser } from "eventsource-parser";
import { isPassing, type Reply } from "./attempt.js";
import { WhyledgerError } from "./errors.js";
import { parse } from "./json/parse.js";
import type { LedgerRecord } from "./records.js";
import { chunksOf } from "./streams.js";
import { targetOf } from "./target.js";
import { backOff, type Transport } from "./transport.js";

/** The records after `after`, each once and in order, over as many connections as that takes. */
export async function* follow<T>(
  transport: Transport,
  after: number,
  signal: AbortSignal | undefined,
): AsyncGenerator<LedgerRecord<T>, void> {
  let hasConnected = false;
  for (let failures = 0; ; await backOff(failures++, signal)) {
    try {
      const reply = await transport.send({ target: targetOf("/v1/feed", { after }), signal }, eventStream);
      [hasConnected, failures] = [true, 0];
      for await (const data of events(reply)) {
        signal?.throwIfAborted();
        const record = parse(data) as LedgerRecord<T>;
        after = record.seq;
        yield record;
      }
    } catch (error) {
      // A server that never answered may be a wrong address; one that did is worth waiting for.
      if (!hasConnected || !isPassing(error)) throw error;
    }
  }
}

async function eventStream(reply: Reply, label: string): Promise<Reply> {
  if (reply.mediaType === "text/event-stream") return reply;
  await reply.body.cancel();
  throw new WhyledgerError(
    `${label}: the reply is ${reply.mediaType}, not events; is the url a whyledger's?`,
  );
}

/** Each whole event's data. An event that a broken connection cut short is dropped. */
async function* events({ body }: Reply): AsyncGenerator<string, void> {
  const arrived: string[] = [];
  const parser = createParser({ onEvent: (event) => arrived.push(event.data) });
  const decoder = new TextDecoder();
  for await (const chunk of chunksOf(body)) {
    parser.feed(decoder.decode(chunk, { stream: true }));
    yield* arrived.splice(0);
  }
}
