import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { describe, test } from "node:test";
import { inspect } from "node:util";
import { Ledger, Signer, UnknownOutcomeError, verifyBundle } from "../src/index.js";
import {
  answer,
  busy,
  cutAfter,
  dropAfterCommit,
  dropBeforeCommit,
  pass,
  Proxy,
  staySilent,
} from "./proxy.js";
import { ids, numbered, signalOf, start } from "./support.js";

// These mostly wait.
describe("when the way to the server fails", { concurrency: 4 }, () => {
  const failures = {
    "a 503": busy(),
    "a gateway's 502": answer(502),
    "a connection lost before the commit": dropBeforeCommit,
    "a connection lost after the commit": dropAfterCommit,
    "a reply that breaks off": cutAfter(20),
    "a reply that a proxy ends early": cutAfter(20, (response) => response.end()),
    silence: staySilent,
  };
  for (const [name, failure] of Object.entries(failures)) {
    test(`after ${name}, append sends the same bytes, and they are stored once`, async (t) => {
      const { server, ledger } = await start(t);
      const proxy = await Proxy.start(t, server, failure);
      const changing = signalOf({ n: 1 });
      const appended = proxy
        .client(failure === staySilent ? { timeout: 1000 } : {})
        .append([changing, signalOf(2)]);
      changing.value.n++;
      const receipts = await appended;
      assert.ok(proxy.seen.length >= 2);
      assert.equal(new Set(proxy.seen.map((request) => request.body)).size, 1);
      const stored = await ledger.find().toArray();
      assert.deepEqual(ids(stored), ids(receipts));
      assert.deepEqual(stored[0]?.value, { n: 1 });
    });
  }

  test("a signed batch is sent again with the same salts and signature", async (t) => {
    const { server, ledger } = await start(t);
    const signer = await Signer.fromSecret(Signer.newSecret());
    await ledger.post("/v1/producer-key/add", { producer: "adapter:ats", publicKey: signer.publicKey });
    const proxy = await Proxy.start(t, server, pass, dropAfterCommit);
    const receipt = await proxy.client().append(signalOf(1), { signer });
    assert.equal(receipt.duplicate, true);
    assert.deepEqual(proxy.seen[2], proxy.seen[1]);
  });

  test("an append of unknown outcome gives back what is safe to send again", async (t) => {
    const { server, ledger } = await start(t);
    // The refusal of a second try says nothing of the first.
    const proxy = await Proxy.start(t, server, dropAfterCommit, answer(401));
    const error: unknown = await proxy
      .client()
      .append(numbered(2))
      .catch((error: unknown) => error);
    assert.ok(error instanceof UnknownOutcomeError);
    assert.doesNotMatch(inspect(error, { depth: null }), /For a test|wl_/);
    assert.deepEqual(
      (await ledger.append(error.signals)).map((receipt) => receipt.duplicate),
      [true, true],
    );
  });

  test("an append that never reached the ledger is a plain failure", async (t) => {
    const { server } = await start(t);
    const proxy = await Proxy.start(t, server, busy(), busy(), busy());
    await assert.rejects(proxy.client({ retries: 1 }).append(signalOf(1)), {
      name: "StatusError",
      status: 503,
    });
    assert.equal(proxy.seen.length, 2);
    const refused = Object.assign(new Error("connect ECONNREFUSED"), { code: "ECONNREFUSED" });
    const fetch = () => Promise.reject(new TypeError("fetch failed", { cause: refused }));
    const ledger = new Ledger({ url: proxy.url, token: "t", retries: 0, fetch });
    await assert.rejects(
      ledger.append(signalOf(1)),
      /^ConnectionError: POST \/v1\/records: .*127.0.0.1.*ECONNREFUSED/,
    );
  });

  test("another change is sent again only if the server turned it away", async (t) => {
    const { server, ledger } = await start(t);
    const proxy = await Proxy.start(t, server, busy(), dropAfterCommit, answer(503));
    for (const requests of [2, 3]) {
      await assert.rejects(proxy.client().post("/v1/key/rotate"), UnknownOutcomeError);
      assert.equal(proxy.seen.length, requests);
    }
    assert.equal((await ledger.get("/v1/key")).all.length, 2);
  });

  test("a page is fetched again, after the pause that the server asks for", async (t) => {
    const { server, ledger } = await start(t);
    const receipts = await ledger.append(numbered(4));
    const proxy = await Proxy.start(t, server, busy("1"), pass, cutAfter(100));
    const began = performance.now();
    assert.deepEqual(ids(await proxy.client().find({ pageSize: 2 }).toArray()), ids(receipts));
    assert.ok(performance.now() - began >= 1000);
  });

  test("a refusal is not sent again", async (t) => {
    const proxy = await Proxy.start(t, (await start(t)).server);
    await assert.rejects(proxy.client({ token: "wrong" }).append(signalOf(1)), { status: 401 });
    assert.equal(proxy.seen.length, 1);
  });

  test("a redirect is not followed", async (t) => {
    const { server } = await start(t);
    const elsewhere = await Proxy.start(t, server);
    const redirect = answer(307, { location: `${elsewhere.url}/v1/records` });
    const proxy = await Proxy.start(t, server, redirect, redirect);
    await assert.rejects(proxy.client().append(signalOf(1)), /307 the server redirects to http/);
    await assert.rejects(proxy.client().find().toArray(), { status: 307 });
    assert.deepEqual(elsewhere.seen, []);
  });

  test("a web page in the server's place is not taken for an answer", async (t) => {
    const page = answer(200, { "content-type": "text/html" }, "<p>Sign in");
    const proxy = await Proxy.start(t, (await start(t)).server, page, page);
    const ledger = proxy.client({ url: `${proxy.url}/prefix/` });
    await assert.rejects(ledger.append(signalOf(1)), /the reply is text\/html/);
    await assert.rejects(ledger.feed({ after: 0 }).next(), /the reply is text\/html/);
    assert.equal(proxy.seen[0]?.target, "/prefix/v1/records");
  });

  test("an export that breaks off fails", async (t) => {
    const { server, ledger } = await start(t);
    await ledger.append(numbered(20));
    const bundle = await (await Proxy.start(t, server, cutAfter(3000))).client().export();
    await assert.rejects(verifyBundle(bundle, { key: await ledger.key() }), { name: "ConnectionError" });
  });

  test("a signal ends a request, a reply or a pause, and is let go afterwards", async (t) => {
    const { server, ledger } = await start(t);
    for (const failure of [staySilent, cutAfter(5, staySilent), busy("30")]) {
      const proxy = await Proxy.start(t, server, failure);
      await assert.rejects(proxy.client().key({ signal: AbortSignal.timeout(300) }), {
        name: "TimeoutError",
      });
    }
    await assert.rejects(ledger.append(signalOf(1), { signal: AbortSignal.abort() }), { name: "AbortError" });
    const { signal } = new AbortController();
    assert.deepEqual(await ledger.find({}, { signal }).toArray(), []);
    await assert.rejects(ledger.record("nobody", { signal }), { status: 404 });
    assert.deepEqual(getEventListeners(signal, "abort"), []);
  });
});
