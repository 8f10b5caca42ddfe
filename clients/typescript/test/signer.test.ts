import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import * as fc from "fast-check";
import { parse, type Signal, Signer, stamp, type StatusError, verifyBundle } from "../src/index.js";
import { parseObject } from "../src/verify/members.js";
import { readRecord, statementOf } from "../src/verify/record.js";
import { numbered, SEEDED, signalOf, start } from "./support.js";
import { vectorFile, vectorKey } from "./vectors.js";

async function startSigning(t: TestContext) {
  const { ledger } = await start(t);
  const signer = await Signer.fromSecret(Signer.newSecret());
  await ledger.post("/v1/producer-key/add", { producer: "adapter:ats", publicKey: signer.publicKey });
  return { ledger, signer };
}

for (const producer of ["honest/agent", "honest/tool"]) {
  test(`vector: the signature in ${producer}.signed`, async () => {
    const [signature, ...records] = vectorFile(`${producer}.signed`).trim().split("\n").map(parse);
    const signer = await Signer.fromSecret(vectorFile(`${producer}.secret`));
    assert.deepEqual(await signer.sign(records as Signal[], vectorKey("honest/key")), [
      signature,
      ...records,
    ]);
  });
}

test("vector: the statements", async () => {
  const [origin = ""] = vectorKey("honest/key").split("+");
  let statements = "";
  for (const line of vectorFile("honest/ledger.bundle").match(/^.*"signaturePath".*$/gm) ?? []) {
    const record = readRecord(parseObject(line, "the line"));
    statements += `${record.id} ${(await statementOf(origin, record)).toHex()}\n`;
  }
  assert.equal(statements, vectorFile("honest/statements"));
});

test("the ledger accepts the signature of any batch, and its bundle verifies", async (t) => {
  const { ledger, signer } = await startSigning(t);
  const parents = await ledger.append(numbered(300), { signer });
  const text = fc.string({ unit: "grapheme" });
  const signals = fc.record(
    {
      value: fc.oneof(fc.jsonValue(), fc.bigInt(), fc.date({ noInvalidDate: true })),
      confidence: fc.option(fc.double({ min: -0, max: 1, noNaN: true })),
      kind: fc.constantFrom("evidence", "acme.score"),
      visibility: fc.constantFrom("public", "restricted", null),
      subjects: fc.array(text.map((subject) => `person:${subject}`)),
      labels: fc.dictionary(text, text),
      provenance: fc.record(
        {
          producedBy: fc.constant("adapter:ats"),
          rationale: text.map((why) => `Because ${why}`),
          derivedFrom: fc.array(fc.constantFrom(...parents.slice(0, 4))),
          details: fc.oneof(
            fc.dictionary(text, fc.jsonValue()),
            fc.constant({ sourceUri: "urn:a", left: undefined }),
          ),
        },
        { requiredKeys: ["producedBy", "rationale"] },
      ),
    },
    { requiredKeys: ["value", "confidence", "provenance"] },
  );
  let signed = parents.length;
  const isAccepted = fc.asyncProperty(fc.array(signals, { minLength: 1, maxLength: 9 }), async (batch) => {
    signed += (await ledger.append(batch, { signer })).length;
  });
  await fc.assert(isAccepted, { ...SEEDED, numRuns: 60 });
  const report = await verifyBundle(await ledger.export(), { key: await ledger.key() });
  assert.equal(report.ok && report.signed, signed);
});

test("a batch is signed with no server, and a signal that is signed twice is stored once", async (t) => {
  const { ledger, signer } = await startSigning(t);
  const signal = stamp(signalOf(1));
  const { receipts } = await ledger.post("/v1/records", await signer.sign([signal], await ledger.key()));
  assert.deepEqual(
    [await ledger.append(signal, { signer })],
    receipts.map((first) => ({ ...first, duplicate: true })),
  );
});

test("the server says what is wrong with a signed record, or with its key", async (t) => {
  const { ledger, signer } = await startSigning(t);
  const stranger = await Signer.fromSecret(Signer.newSecret());
  await assert.rejects(ledger.append(signalOf(1)), /must be signed/);
  await assert.rejects(ledger.append(signalOf(1), { signer: stranger }), /not in service/);
  await assert.rejects(ledger.append({ value: 1 } as Signal, { signer }), /"confidence" is required/);
  await assert.rejects(ledger.append(signalOf(1, { id: 5, kind: {} } as object), { signer }), {
    status: 422,
  });
  const unsure = signalOf(1, { confidence: 2 });
  for (const [appended, pointer] of [
    [() => ledger.append(unsure, { signer }), "/confidence"],
    [() => ledger.append([signalOf(1), unsure], { signer }), "/1/confidence"],
  ] as const) {
    await assert.rejects(
      appended,
      ({ faults, message }: StatusError) =>
        faults[0]?.pointer === pointer && message.includes(` ${pointer}:`),
    );
  }
  await assert.rejects(Signer.fromSecret("abc"), /64 hex digits/);
});
