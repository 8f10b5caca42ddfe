import assert from "node:assert/strict";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import * as fc from "fast-check";
import { Decimal, parse, stringify } from "../src/index.js";
import { SEEDED } from "./support.js";

test("what JSON would lose is refused, by name and place", () => {
  const circular: unknown[] = [];
  circular.push(circular);
  class Score {}
  const cases: [unknown, string][] = [
    [NaN, " is NaN"],
    [-Infinity, " is -Infinity"],
    [new Map([[1, 2]]), " is an instance of Map"],
    [new Set([1]), " is an instance of Set"],
    [new Error("lost"), " is an instance of Error"],
    [new Float32Array(1), " is an instance of Float32Array"],
    [Promise.resolve(), " is an instance of Promise"],
    [new Score(), " is an instance of Score"],
    [new Date(NaN), " is an invalid Date"],
    [() => 1, " is a function"],
    [Symbol(), " is a symbol"],
    [[1, undefined], "/1 is undefined"],
    [new Array(1), "/0 is undefined"],
    [circular, "/0 is an object that contains itself"],
  ];
  for (const [value, says] of cases) {
    assert.throws(() => stringify({ "a/b": [value] }), {
      name: "TypeError",
      message: RegExp(`^/a~1b/0${says}`),
    });
  }
});

test("dates, bigints, -0, shared objects and other realms' objects are written", () => {
  const shared = { left: undefined };
  const value = [new Date(0), 2n ** 64n, -0, 2 ** 60, shared, shared, runInNewContext("({a: [1]})")];
  const json = '["1970-01-01T00:00:00.000Z",18446744073709551616,-0,1.152921504606847e+18,{},{},{"a":[1]}]';
  assert.equal(stringify(value), json);
});

test("a number is read as a double only if it is one", () => {
  const exact = (text: string): [string, unknown] => [text, new Decimal(text)];
  const cases: [string, unknown][] = [
    ["9007199254740991", 9007199254740991],
    ["-9007199254740993", -9007199254740993n],
    ["1.10", 1.1],
    ["0.10000000000000001", 0.1],
    ["1E21", 1e21],
    ["0.0", 0],
    ...["9007199254740993.0", "0.12345678901234567890", "1e400", "1e-400"].map(exact),
  ];
  for (const [text, value] of cases) assert.deepEqual(parse(`{"n": ${text}}`), { n: value });
  assert.throws(() => new Decimal('1,"injected":2'), /not a JSON number/);
});

test("digits in strings, __proto__ and very long strings are left as they are", () => {
  const text = '\\" 9007199254740993'.repeat(500_000);
  const read = parse(`{"__proto__":9007199254740993,"text":${JSON.stringify(text)}}`) as object;
  assert.deepEqual(Object.values(read), [9007199254740993n, text]);
});

test("any JSON value is read back as it was written", async () => {
  const large = fc.bigInt({ min: 2n ** 53n, max: 2n ** 200n });
  const number = fc.double({ noNaN: true, noDefaultInfinity: true });
  const values = fc.tuple(fc.jsonValue(), large, fc.string({ unit: "binary" }), number);
  const roundTrips = fc.property(values, (value) =>
    assert.deepEqual(parse(stringify(value)), structuredClone(value)),
  );
  await fc.assert(roundTrips, { ...SEEDED, numRuns: 2000 });
});
