import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { Ledger, type LedgerRecord } from "../src/index.js";
import { type Behaviour, cutAfter, dropBeforeCommit, pass, Proxy, staySilent } from "./proxy.js";
import { ids, numbered, SEEDED, signalOf, start } from "./support.js";

async function take(feed: AsyncIterable<LedgerRecord>, count: number): Promise<LedgerRecord[]> {
  const records = [];
  for await (const record of feed) if (records.push(record) === count) break;
  return records;
}

describe("the feed", { concurrency: 4, timeout: 60_000 }, () => {
  test("misses and repeats nothing, wherever its connections break", async (t) => {
    const { server, ledger } = await start(t);
    const first = await ledger.append(signalOf("first"));
    const signals = numbered(40).map(({ value }) => signalOf(["😀".repeat(100), 2n ** 60n + BigInt(value)]));
    await ledger.append(signals);
    const cuts = await fc.sample(fc.integer({ min: 1, max: 3000 }), { ...SEEDED, numRuns: 12 });
    const proxy = await Proxy.start(t, server, ...cuts.map((length) => cutAfter(length)));
    const records = await take(proxy.client().feed({ after: first.seq }), signals.length);
    assert.deepEqual(
      records.map((record) => record.value),
      signals.map((signal) => signal.value),
    );
    assert.equal(proxy.seen.length, cuts.length + 1);
  });

  test("gives each record as it is appended", async (t) => {
    const { ledger } = await start(t);
    const feed = ledger.feed({ after: (await ledger.append(signalOf("before"))).seq });
    for (const signal of numbered(3)) {
      const [{ value }, receipt] = await Promise.all([feed.next(), ledger.append(signal)]);
      assert.equal(value?.hash, receipt.hash);
    }
    await feed.return();
  });

  test("starts from now, and keeps that start if it breaks before its first record", async (t) => {
    const { server, ledger } = await start(t);
    await ledger.append(signalOf("before"));
    const appendMeanwhile: Behaviour = async (response) => {
      await ledger.append(signalOf("meanwhile"));
      response.destroy();
    };
    const proxy = await Proxy.start(t, server, pass, cutAfter(1, appendMeanwhile));
    assert.equal((await take(proxy.client().feed(), 1))[0]?.value, "meanwhile");
  });

  test("outlasts silence, and a restart that takes longer than its retries", async (t) => {
    const { server, ledger } = await start(t);
    const before = await ledger.append(signalOf(1));
    const proxy = await Proxy.start(t, server, cutAfter(1, staySilent), dropBeforeCommit);
    const feed = proxy.client({ retries: 0, timeout: 1000 }).feed({ after: before.seq - 1 });
    assert.equal((await feed.next()).value?.id, before.id);
    const rest = take(feed, 2);
    await server.kill();
    await server.listen();
    const after = await new Ledger({ url: server.url, token: server.token }).append(numbered(2));
    assert.deepEqual(ids(await rest), ids(after));
  });

  test("fails if it never connects, or once its token is revoked", async (t) => {
    const { server, ledger } = await start(t);
    const proxy = await Proxy.start(t, server, dropBeforeCommit);
    await assert.rejects(proxy.client({ retries: 0 }).feed({ after: 0 }).next(), { name: "ConnectionError" });
    const { id, token } = await ledger.post("/v1/token", { role: "reader" });
    const feed = proxy.client({ token }).feed({ after: 0 });
    await feed.next();
    await ledger.post("/v1/token/revoke", { id });
    await assert.rejects(take(feed, Infinity), { status: 401 });
  });

  test("closes its connection on a break or an abort", async (t) => {
    const proxy = await Proxy.start(t, (await start(t)).server);
    assert.equal((await take(proxy.client().feed({ after: 0 }), 1))[0]?.seq, 1);
    const signal = AbortSignal.timeout(500);
    await assert.rejects(take(proxy.client().feed({ after: 0 }, { signal }), Infinity), {
      name: "TimeoutError",
    });
    for (let waited = 0; proxy.open > 0 && waited < 5000; waited += 20) await sleep(20);
    assert.equal(proxy.open, 0);
  });
});
