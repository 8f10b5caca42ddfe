export type Bytes = Uint8Array<ArrayBuffer>;

const encoder = new TextEncoder();

export function utf8(text: string): Bytes {
  return encoder.encode(text);
}

export function concat(parts: readonly Uint8Array[]): Bytes {
  const joined = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    joined.set(part, offset);
    offset += part.length;
  }
  return joined;
}

export function equal(a: Uint8Array, b: Uint8Array): boolean {
  return a.length === b.length && a.every((byte, index) => byte === b[index]);
}

/** An integer in big-endian order; a negative one in two's complement. */
export function bigEndian(value: number | bigint, width: 2 | 4 | 8): Bytes {
  const bytes = new Uint8Array(width);
  for (let index = width - 1, rest = BigInt(value); rest !== 0n && index >= 0; index--, rest >>= 8n) {
    bytes[index] = Number(rest & 0xffn);
  }
  return bytes;
}

/** Reads lower-case hex, of `length` bytes if that is given. */
export function fromHex(text: string, length = text.length >> 1): Bytes | undefined {
  if (text.length !== 2 * length || /[^0-9a-f]/.test(text)) return undefined;
  return Uint8Array.fromHex(text);
}

/** Reads base64 in its one canonical spelling. */
export function fromBase64(text: string): Bytes | undefined {
  try {
    const bytes = Uint8Array.fromBase64(text);
    return bytes.toBase64() === text ? bytes : undefined;
  } catch {
    return undefined;
  }
}

export function randomHex(length: number): string {
  return crypto.getRandomValues(new Uint8Array(length)).toHex();
}
