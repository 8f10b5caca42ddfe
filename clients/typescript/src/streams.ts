import { type Bytes, concat } from "./bytes.js";

/** A stream's chunks; leaving the loop early cancels it. Not every browser can iterate a stream itself. */
export async function* chunksOf<Chunk>(stream: ReadableStream<Chunk>): AsyncGenerator<Chunk, void> {
  const reader = stream.getReader();
  try {
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) yield chunk.value;
  } finally {
    // A stream that has failed refuses to be cancelled, with the error that is already on its way.
    await reader.cancel().catch(() => undefined);
  }
}

export async function readAll(stream: ReadableStream<Uint8Array>): Promise<Bytes> {
  const chunks = [];
  for await (const chunk of chunksOf(stream)) chunks.push(chunk);
  return concat(chunks);
}

export async function readText(stream: ReadableStream<Uint8Array>): Promise<string> {
  return new TextDecoder().decode(await readAll(stream));
}
