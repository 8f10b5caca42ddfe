// Compiles and runs each ```ts block of some pages, in a folder where the package is installed.
// Usage: run-examples.js FOLDER PAGE...

import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { Server } from "./server.js";

const [folder = "", ...pages] = process.argv.slice(2);
const { resolve } = createRequire(import.meta.url);

const examples = pages.flatMap((page) => {
  const text = readFileSync(page, "utf8");
  return Array.from(text.matchAll(/^```ts\n(.*?)^```$/gms), ({ 1: code = "", index }) => {
    return { place: `${page}:${text.slice(0, index).split("\n").length}`, code };
  });
});
if (examples.length === 0) throw new Error(`there is no example in ${pages.join(" or ")}`);

/** @param {string[]} words */
function node(words, env = {}) {
  execFileSync(process.execPath, words, {
    cwd: folder,
    stdio: "inherit",
    env: { ...process.env, ...env },
    timeout: 60_000,
  });
}

examples.forEach(({ place, code }, index) =>
  writeFileSync(join(folder, `example-${index}.ts`), `// ${place}\n${code}`),
);
// As in a Node project: with no DOM types, so the package's own must do without them.
const compilerOptions = {
  strict: true,
  noUncheckedIndexedAccess: true,
  module: "nodenext",
  lib: ["esnext"],
  types: ["node"],
  typeRoots: [dirname(dirname(resolve("@types/node/package.json")))],
};
writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions }));
node([join(dirname(resolve("@typescript/native/package.json")), "bin/tsc")]);

for (const [index, { place }] of examples.entries()) {
  console.log(`Running the example at ${place}`);
  const server = await Server.start();
  try {
    node([`example-${index}.js`], { WHYLEDGER_URL: server.url, WHYLEDGER_TOKEN: server.token });
  } finally {
    await server.remove();
  }
}
