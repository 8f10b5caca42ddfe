// Times the built client against a server on this host. Usage: bench.js [RECORDS]

import { createReadStream } from "node:fs";
import { join } from "node:path";
import { Server } from "./server.js";

/** @type {typeof import("../src/index.js")} */
const { Ledger, Signer, verifyBundle } = await import(new URL("../dist/index.js", import.meta.url).href);
const RECORDS = Number(process.argv[2] ?? 100_000);
const BATCH = 1000;

/**
 * @param {string} task
 * @param {() => Promise<unknown>} work
 */
async function time(task, work) {
  const began = performance.now();
  await work();
  console.log(`${task}: ${Math.round((1000 * RECORDS) / (performance.now() - began))} records/s`);
}

/** @param {number} n */
function signal(n) {
  const derivedFrom = n % 20 === 0 ? [] : [`record-${n - 1}`];
  const provenance = {
    producedBy: "adapter:bench",
    rationale: "The rubric's third line applies",
    derivedFrom,
  };
  return { id: `record-${n}`, value: { score: n / 7, text: "x".repeat(150) }, confidence: 0.8, provenance };
}

for (const signer of [undefined, await Signer.fromSecret(Signer.newSecret())]) {
  const server = await Server.start();
  try {
    const [ledger, how] = [new Ledger(server), signer ? "signed" : "unsigned"];
    if (signer) server.run(["producer-key", "add", "adapter:bench", signer.publicKey]);
    await time(`append, ${how}`, async () => {
      for (let start = 0; start < RECORDS; start += BATCH) {
        await ledger.append(
          Array.from({ length: BATCH }, (_, n) => signal(start + n)),
          { signer },
        );
      }
    });
    await time(`find, ${how}`, () => ledger.find().toArray());
    const [file, key] = [join(server.folder, "bundle"), await ledger.key()];
    server.run(["export", "-o", file]);
    await time(`verifyBundle, ${how}`, async () => {
      const report = await verifyBundle(createReadStream(file), { key });
      if (!report.ok) throw new Error(report.faults[0].message);
    });
    await time(`whyledger verify, ${how}`, async () => server.run(["verify", file, "--key", key]));
  } finally {
    await server.remove();
  }
}
