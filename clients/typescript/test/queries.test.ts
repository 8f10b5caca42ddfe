import assert from "node:assert/strict";
import { test } from "node:test";
import { type Ledger, verifyBundle } from "../src/index.js";
import { Proxy } from "./proxy.js";
import { ids, numbered, signalOf, start } from "./support.js";

const AWKWARD = "a/b?c=d&e+f #%20 é😀";

async function appendChain(ledger: Ledger): Promise<void> {
  await ledger.append([
    signalOf(1, { id: AWKWARD, labels: { model: "v=7" } }, { producedAt: new Date("2020-01-01") }),
    signalOf(2, { id: "score", subjects: ["candidate:1"] }, { derivedFrom: [AWKWARD] }),
    signalOf(3, { id: "report", kind: "report" }, { derivedFrom: ["score"] }),
  ]);
}

test("walks, searches and comparisons", async (t) => {
  const { ledger } = await start(t);
  await appendChain(ledger);
  const score = await ledger.record("score");
  const found = async (listing: { toArray(): Promise<{ id: string }[]> }) => ids(await listing.toArray());
  assert.deepEqual(await found(ledger.lineage("report")), ["report", "score", AWKWARD]);
  assert.deepEqual(await found(ledger.lineage("report", { depth: 1 })), ["report", "score"]);
  assert.deepEqual(await found(ledger.impact(AWKWARD, { asOf: score.seq })), [AWKWARD, "score"]);
  assert.deepEqual(await found(ledger.find({ label: { model: "v=7" } })), [AWKWARD]);
  assert.deepEqual(await found(ledger.find({ since: new Date("2021-01-01"), kind: "signal" })), ["score"]);
  assert.deepEqual(await found(ledger.find({ subject: "candidate:1", kind: ["signal", "report"] })), [
    "score",
  ]);
  assert.equal((await ledger.path("report", AWKWARD)).count, 3);
  await ledger.append(signalOf(4, { id: "rescore", supersedes: score }));
  assert.deepEqual(await found(ledger.stale()), ["report"]);
  assert.deepEqual(
    await ledger.diff(score, "rescore"),
    await ledger.get("/v1/diff", { a: "score", b: "rescore" }),
  );
  await ledger.append(signalOf(5, { kind: "outcome" }, { derivedFrom: [score], details: { correct: true } }));
  assert.match(JSON.stringify(await ledger.calibration()), /adapter:ats/);
  await assert.rejects(ledger.record("nobody"), { name: "StatusError", status: 404 });
});

test("a filter that cannot be sent never widens the answer", async (t) => {
  const { ledger } = await start(t);
  await assert.rejects(ledger.find({ kind: [] }).toArray(), /kind is empty/);
  await assert.rejects(ledger.find({ since: new Date(NaN) }).toArray(), /the parameter since/);
  await assert.rejects(ledger.find({ label: { "a=b": "c" } }).toArray(), /its key has a =/);
  await assert.rejects(ledger.record("\ud800"), /the parameter id/);
  await assert.rejects(ledger.find({ count: true } as object).toArray(), /ask `get` for a count/);
  // @ts-expect-error: the types refuse it as well as the server.
  await assert.rejects(ledger.find({ subjet: "x" }).toArray(), { status: 400 });
});

test("pages are fetched as they are read, from one state of the ledger", async (t) => {
  const { server, ledger } = await start(t);
  await ledger.append(numbered(25));
  const proxy = await Proxy.start(t, server);
  const values = [];
  for await (const record of proxy.client().find<number>({ pageSize: 10 })) {
    assert.equal(proxy.seen.length, 1 + Math.floor(values.length / 10));
    values.push(record.value);
    await ledger.append(signalOf("later"));
  }
  assert.deepEqual(values, [...Array(25).keys()]);

  const sizes = [];
  for await (const page of ledger.find({ pageSize: 10, limit: 13 }).pages()) sizes.push(page.count);
  assert.deepEqual(sizes, [10, 3]);
  assert.deepEqual(await ledger.find({ limit: 0 }).toArray(), []);
});

test("a listing goes past the server's default limit", async (t) => {
  const { ledger } = await start(t);
  const root = await ledger.append(signalOf("root"));
  const children = await ledger.append(
    numbered(2500).map((n) => signalOf(n.value, {}, { derivedFrom: [root] })),
  );
  assert.deepEqual(ids(await ledger.impact(root).toArray()), ids([root, ...children]));
});

test("gaps are listed, guarded against and acknowledged", async (t) => {
  const { ledger } = await start(t);
  const receipts = await ledger.append(
    [1, 2, 3].map((n) => signalOf(n, {}, { producedBy: "agent:guesser" })),
  );
  const gaps = await ledger.gaps({ code: "ungrounded", pageSize: 2 }).toArray();
  assert.deepEqual(
    gaps.map((gap) => gap.record),
    ids(receipts),
  );
  assert.equal((await ledger.guard({ id: receipts })).ok, false);
  for (const { seq } of gaps) await ledger.post("/v1/gaps/ack", { seq, by: "reviewer:ann", reason: "Known" });
  assert.equal((await ledger.guard()).ok, true);
});

test("any other route is reached with its types", async (t) => {
  const { ledger } = await start(t);
  await appendChain(ledger);
  const { erased } = await ledger.post("/v1/erase", {
    subject: "candidate:1",
    by: "reviewer:ann",
    reason: "Asked",
    yes: true,
  });
  assert.equal(erased satisfies number, 1);
  assert.equal((await ledger.post("/v1/key/rotate")).inService.length, 2);
  assert.match(await ledger.get("/v1/proof", { id: "report" }), /tlog-proof/);
  assert.equal((await ledger.get("/v1/log/tile/{path}", { path: "0/000.p/2" })).byteLength, 64);
  const imported = await ledger.upload("/v1/import", '{"prefix":{"ex":"urn:ex:"},"entity":{"ex:a":{}}}', {
    format: "prov",
  });
  assert.ok(imported.appended > 0);
  const impact = ledger.list("/v1/impact", "records", { subject: "candidate:1", fromKind: "signal" });
  assert.deepEqual(await impact.toArray(), []);
  // @ts-expect-error: `id` is required.
  await assert.rejects(ledger.get("/v1/record"), { status: 400 });
  // @ts-expect-error: there is no such route.
  await assert.rejects(ledger.get("/v1/nothing"), { status: 404 });
});

test("an export verifies here as it does on the server", async (t) => {
  const { ledger } = await start(t);
  await appendChain(ledger);
  const checkpoint = await ledger.checkpoint();
  await ledger.append(numbered(700));
  await ledger.post("/v1/erase", { id: "score", by: "reviewer:ann", reason: "Asked", yes: true });
  for (const parameters of [{}, { why: "report", checkpoint }]) {
    const [stream, copy] = (await ledger.export(parameters)).tee();
    const here = await verifyBundle(stream, { key: await ledger.key(), checkpoint });
    const there = await ledger.upload("/v1/verify", await new Response(copy).blob());
    assert.ok(here.ok && there.ok);
    assert.deepEqual([here.scope, here.records, here.withheld], [there.scope, there.records, there.withheld]);
  }
  assert.match(await new Response(await ledger.export({ format: "csv" })).text(), /report/);
});
