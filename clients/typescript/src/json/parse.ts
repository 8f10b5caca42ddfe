import { randomHex } from "../bytes.js";
import { Decimal } from "./decimal.js";
import { eachToken } from "./tokens.js";

const NUMBERS = /"|-?\d[\d.eE+-]*/g;
const INTEGER = /^-?\d+$/;

function significantDigits(number: string): string {
  return /[1-9](\d*[1-9])?/.exec(number.replace(/[eE].*|\./g, ""))?.[0] ?? "";
}

function fitsDouble(token: string): boolean {
  const nearest = Number(token);
  if (INTEGER.test(token)) return Number.isSafeInteger(nearest);
  if (!Number.isFinite(nearest)) return false;
  // C and its kin spell a double with 17 digits, where JavaScript takes the fewest.
  const digits = significantDigits(token);
  return (
    digits === significantDigits(String(nearest)) || digits === significantDigits(nearest.toPrecision(17))
  );
}

/** As `JSON.parse`, but an integer beyond 2^53 is a `bigint`, and any other number that a double would round a `Decimal`. */
export function parse(json: string): unknown {
  // Such numbers pass through JSON.parse as strings, behind a mark that no input can foresee.
  let mark = "";
  let marked = "";
  let copied = 0;
  eachToken(json, NUMBERS, (token, at) => {
    if (fitsDouble(token)) return;
    mark ||= randomHex(16);
    marked += `${json.slice(copied, at)}"${mark}${token}"`;
    copied = at + token.length;
  });
  if (!mark) return JSON.parse(json);
  return JSON.parse(marked + json.slice(copied), (_, value: unknown) => {
    if (typeof value !== "string" || !value.startsWith(mark)) return value;
    const token = value.slice(mark.length);
    return INTEGER.test(token) ? BigInt(token) : new Decimal(token);
  });
}
