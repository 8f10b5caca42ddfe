import assert from "node:assert/strict";
import { posix } from "node:path";
import { Readable } from "node:stream";
import { test } from "node:test";
import * as fc from "fast-check";
import { type BundleSource, verifyBundle, type VerifyOptions } from "../src/index.js";
import { SEEDED } from "./support.js";
import { apply, type Vector, vectorFile, vectorKey } from "./vectors.js";

for (const [file, vectors] of Object.entries(
  JSON.parse(vectorFile("bundles.json")) as Record<string, Vector[]>,
)) {
  for (const vector of vectors) {
    test(`vector: ${vector.name}`, async () => {
      const { text, line } = apply(vector, vectorFile(file));
      const report = await verifyBundle(text, {
        key: vectorKey(vector.key ?? posix.join(file, "../key")),
        checkpoint: vector.checkpoint && vectorFile(vector.checkpoint),
        witnesses: vector.witness ? [vectorKey(vector.witness)] : [],
      });
      const [fault] = report.faults;
      assert.equal(fault?.code, vector.refused, fault?.message);
      if (!report.ok) {
        assert.ok(fault?.message.includes(vector.says ?? ""), fault?.message);
        if (line > 0) assert.equal(fault?.line, line);
        return;
      }
      const erased = report.withheld.filter((body) => body.erased).length;
      const frames = report.providers.reduce((sum, provider) => sum + provider.frames, 0);
      const counts = { signed: report.signed, erased, hidden: report.withheld.length - erased, frames };
      assert.deepEqual(counts, { ...counts, ...vector.holds });
    });
  }
}

const key = vectorKey("honest/key");
const bundle = vectorFile("honest/why.bundle");
const bytes = new TextEncoder().encode(bundle);

test("every kind of source, in chunks of any size, gives the same answer", async () => {
  const expected = await verifyBundle(bundle, { key });
  assert.equal(expected.ok && expected.root, "report");
  const sources: BundleSource[] = [
    bytes,
    new Blob([bytes]),
    new Blob([bytes]).stream(),
    Readable.from([bundle]),
  ];
  for (const size of [1, 7, 4096]) {
    const chunk = (_: unknown, index: number) => bytes.subarray(index * size, (index + 1) * size);
    sources.push(Readable.from(Array.from({ length: Math.ceil(bytes.length / size) }, chunk)));
  }
  for (const source of sources) assert.deepEqual(await verifyBundle(source, { key }), expected);
});

test("no change to a byte after the first line passes", async () => {
  const position = fc.nat().map((n) => bytes.indexOf(10) + 1 + (n % (bytes.length - bytes.indexOf(10) - 2)));
  const isRefused = fc.asyncProperty(fc.noBias(position), fc.nat(7), async (at, bit) => {
    const report = await verifyBundle(bytes.with(at, (bytes[at] ?? 0) ^ (1 << bit)), { key });
    return !report.ok;
  });
  await fc.assert(isRefused, SEEDED);
});

test("a fault stops the reading, and closes the source", async () => {
  let [pulled, isCancelled] = [0, false];
  const endless = new ReadableStream<Uint8Array>({
    pull: (stream) => stream.enqueue(pulled++ === 0 ? bytes : new TextEncoder().encode("{}\n")),
    cancel: () => void (isCancelled = true),
  });
  assert.equal((await verifyBundle(endless, { key })).faults[0]?.line, bundle.split("\n").length);
  assert.ok(isCancelled && pulled < 1000);
});

test("a malformed option is an error, and not a verdict on the bundle", async () => {
  const cases: [object, RegExp][] = [
    [{ key: "nonsense" }, /is not NAME\+ID\+BASE64/],
    [{ key: key.replace("whyledger", "x") }, /does not match/],
    [{ key: [] }, /none is given/],
    [{ key: vectorKey("forged/witness.key") }, /is not a ledger's/],
    [{ key, witnesses: [key] }, /is not a witness's/],
    [{ key, witness: key }, /unknown option "witness"/],
    [{ key, checkpoint: "" }, /the earlier checkpoint/],
    [{ key, signal: AbortSignal.abort() }, /AbortError/],
  ];
  for (const [options, says] of cases)
    await assert.rejects(verifyBundle(bundle, options as VerifyOptions), says);
  await assert.rejects(verifyBundle(Promise.resolve(bundle) as never, { key }), /await/);
});
