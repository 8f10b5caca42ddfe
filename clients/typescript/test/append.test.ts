import assert from "node:assert/strict";
import { test } from "node:test";
import { Decimal, Ledger, type Signal, stamp, type StatusError } from "../src/index.js";
import { ids, signalOf, start } from "./support.js";

test("a signal gets an id and a time, and is itself left alone", async (t) => {
  const { ledger } = await start(t);
  const signal = signalOf("9 years");
  const before = Date.now();
  const receipt = await ledger.append(signal);
  assert.match(receipt.id, /^[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/);
  const record = await ledger.record<string>(receipt);
  assert.equal(record.value, "9 years");
  assert.ok(Date.parse(record.provenance.producedAt ?? "") >= before);
  assert.deepEqual(signal, signalOf("9 years"));
});

test("ids, receipts, records and stamped signals are all parents", async (t) => {
  const { ledger } = await start(t);
  await ledger.append([signalOf(1, { id: "a" }), signalOf(2, { id: "b" })]);
  const [receipt, old] = [await ledger.append(signalOf(3)), await ledger.append(signalOf(4))];
  const sibling = stamp(signalOf(5));
  const derivedFrom = ["a", await ledger.record("b"), receipt, sibling];
  await ledger.append([signalOf(6, { id: "child", supersedes: old }, { derivedFrom }), sibling]);
  assert.deepEqual((await ledger.record("child")).provenance.derivedFrom, [
    "a",
    "b",
    ...ids([receipt, sibling, old]),
  ]);
});

test("a stamped signal is stored once, and an empty batch is nothing", async (t) => {
  const { ledger } = await start(t);
  const signal = stamp(signalOf(1));
  const first = await ledger.append(signal);
  assert.deepEqual(await ledger.append(signal), { ...first, duplicate: true });
  assert.deepEqual(await ledger.append([]), []);
});

test("dates and exact numbers reach the ledger and come back", async (t) => {
  const { server, ledger } = await start(t);
  const at = new Date("2026-03-01T12:00:00.123Z");
  const numbers = [2n ** 53n + 1n, new Decimal("0.12345678901234567890"), 1e300];
  await ledger.append(signalOf({ at, numbers }, { id: "a" }, { producedAt: at }));
  const record = await ledger.record("a");
  assert.deepEqual(record.value, { at: at.toISOString(), numbers });
  assert.equal(record.provenance.producedAt, at.toISOString());
  assert.match(server.run(["--json", "show", "a"]), /9007199254740993,\s*0.12345678901234567890/);
});

test("a value that JSON would lose stops its whole batch", async (t) => {
  const { ledger } = await start(t);
  await assert.rejects(
    ledger.append([signalOf(1), signalOf(2, { confidence: NaN })]),
    /TypeError: \/1\/confidence is NaN/,
  );
  assert.deepEqual(await ledger.find().toArray(), []);
});

test("a refusal carries the server's faults", async (t) => {
  const { ledger } = await start(t);
  const faultsOf = (appended: Promise<unknown>) =>
    appended.then(
      () => assert.fail("it was accepted"),
      (error: StatusError) => [
        error.status,
        ...error.faults.map(({ code, pointer }) => `${code} ${pointer}`),
      ],
    );
  const untyped = (signal: object) => faultsOf(ledger.append(signal as Signal));
  assert.deepEqual(await untyped(signalOf(1, { confidence: 2 })), [422, "invalid-confidence /confidence"]);
  assert.deepEqual(await untyped({ value: 1, confidence: 1 }), [422, "missing-member /provenance"]);
  const misspelt = signalOf(1, {}, { derivedfrom: [] } as object);
  assert.deepEqual(await untyped(misspelt), [422, "unknown-member /provenance/derivedfrom"]);
  const unstamped = signalOf(1, {}, { derivedFrom: [signalOf(2), null] } as object);
  assert.deepEqual(await untyped(unstamped), [
    422,
    ...[0, 1].map((n) => `wrong-type /provenance/derivedFrom/${n}`),
  ]);
  const orphan = signalOf(2, {}, { derivedFrom: ["nobody"] });
  assert.deepEqual(await faultsOf(ledger.append([signalOf(1), orphan])), [
    422,
    "missing-parent /1/provenance/derivedFrom/0",
  ]);
  await assert.rejects(ledger.append(orphan), /^StatusError: POST \/v1\/records: 422 .*nobody/);
});

test("bad settings are named, and a token is never quoted", () => {
  assert.throws(() => new Ledger({ token: undefined }), /token is missing/);
  assert.throws(
    () => new Ledger({ token: "wl_secret\nx" }),
    (error: Error) => !error.message.includes("secret"),
  );
  for (const url of ["localhost:7447", "http://", "http://user:pass@localhost"]) {
    assert.throws(() => new Ledger({ url, token: "t" }), /url must be like/);
  }
  assert.throws(() => new Ledger({ token: "t", retries: NaN }), /retries must be/);
});
