// Writes src/openapi.ts from the server's /openapi.json. With --check, fails if the file differs.

import { readFileSync, writeFileSync } from "node:fs";
import openapiTS, { astToString } from "openapi-typescript";
import { Server } from "./server.js";

const TARGET = new URL("../src/openapi.ts", import.meta.url);
const HEADER = "// Generated from the server's /openapi.json by `npm run generate`. Do not edit.\n\n";

/**
 * Keeps what the client's types use: the /v1 routes, their successful replies, and the schemas.
 * @param {any} document
 */
function trim({ openapi, info, paths, components: { schemas } }) {
  const routes = Object.entries(paths).filter(([path]) => path.startsWith("/v1/"));
  for (const operation of routes.flatMap(([, methods]) => Object.values(methods))) {
    // With no id, an operation is spelt out in its route and not a second time.
    delete operation.operationId;
    operation.responses = { 200: { content: operation.responses[200].content } };
  }
  // Each kind's rules are conditions that types cannot express; the list of kinds is among them.
  const { allOf: rules, ...Signal } = schemas.Signal;
  const ListedKind = { type: "string", enum: rules[0].properties.kind.anyOf[0].enum.filter(Boolean) };
  const components = { schemas: { ...schemas, Signal, ListedKind } };
  return { openapi, info, paths: Object.fromEntries(routes), components };
}

/** @param {string} types */
function compact(types) {
  return types
    .replace(/^ +\w+\??: never;\n/gm, "")
    .replace(/^ +headers: \{\n.*\n +\};\n/gm, "")
    .replace(/^ +parameters: \{\n +\};\n/gm, "")
    .replace(/^ +(\*|\/\*\*) Format: .*\n/gm, "")
    .replaceAll("@description ", "")
    .replace(/\/\*\*\n +\* (.*)\n +\*\//g, "/** $1 */")
    .replace(/^( {4})+/gm, (indent) => "\t".repeat(indent.length / 4));
}

const server = await Server.start();
const document = await fetch(`${server.url}/openapi.json`)
  .then((reply) => reply.json())
  .finally(() => server.remove());
const types = HEADER + compact(astToString(await openapiTS(trim(document), { defaultNonNullable: false })));

if (!process.argv.includes("--check")) {
  writeFileSync(TARGET, types);
} else if (readFileSync(TARGET, "utf8") !== types) {
  console.error(
    "src/openapi.ts differs from the server's contract; run `npm run generate` in clients/typescript",
  );
  process.exitCode = 1;
}
