import { concat, utf8 } from "../bytes.js";
import { chunksOf } from "../streams.js";
import { Refusal } from "./refusal.js";

/** A bundle's text or bytes, or a stream of them, such as an export or a file's read stream. */
export type BundleSource =
  string | Uint8Array | Blob | ReadableStream<Uint8Array> | AsyncIterable<Uint8Array | string>;

const LINE_FEED = 10;
/** Three times the largest record. */
const LINE_BYTES = 384 << 20;
const BYTE_ORDER_MARK = /^\uFEFF/;
const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

function chunksIn(source: BundleSource): Iterable<Uint8Array | string> | AsyncIterable<Uint8Array | string> {
  if (typeof source === "string" || ArrayBuffer.isView(source)) return [source];
  if (source instanceof Blob) return chunksOf(source.stream());
  if (source instanceof ReadableStream) return chunksOf<Uint8Array>(source);
  if (Symbol.asyncIterator in Object(source)) return source;
  throw new TypeError("the bundle is not a string, a Uint8Array, a Blob or a stream; is an await missing?");
}

/** Each line's bytes, the last included even if it is empty. A line beyond the limit is `undefined`, and ends them. */
export async function* linesOf(source: BundleSource): AsyncGenerator<Uint8Array | undefined, void> {
  let begun: Uint8Array[] = [];
  let begunBytes = 0;
  for await (const chunk of chunksIn(source)) {
    const bytes = typeof chunk === "string" ? utf8(chunk) : chunk;
    let start = 0;
    for (let end = bytes.indexOf(LINE_FEED); end >= 0; end = bytes.indexOf(LINE_FEED, start)) {
      yield begun.length > 0 ? concat([...begun, bytes.subarray(start, end)]) : bytes.subarray(start, end);
      [begun, begunBytes, start] = [[], 0, end + 1];
    }
    // A copy, since a source may use its buffer again.
    begun.push(new Uint8Array(bytes.subarray(start)));
    begunBytes += bytes.length - start;
    if (begunBytes > LINE_BYTES) break;
  }
  yield begunBytes > LINE_BYTES ? undefined : concat(begun);
}

/** The line's text, unless it is blank. */
export function textOf(line: Uint8Array | undefined, isFirst: boolean): string | undefined {
  if (!line) throw new Refusal("too-large", "the line is longer than any record's");
  try {
    const text = isFirst ? decoder.decode(line).replace(BYTE_ORDER_MARK, "") : decoder.decode(line);
    return /[^ \t\r]/.test(text) ? text : undefined;
  } catch {
    throw new Refusal("invalid-json", "the line is not UTF-8");
  }
}
