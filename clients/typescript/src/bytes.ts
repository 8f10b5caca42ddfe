export type Bytes = Uint8Array<ArrayBuffer>;

const encoder = new TextEncoder();
const HEX_PAIRS = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, "0"));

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

export function toHex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => HEX_PAIRS[byte]).join("");
}

/** Reads lower-case hex, of `length` bytes if that is given. */
export function fromHex(text: string, length = text.length >> 1): Bytes | undefined {
  if (text.length !== 2 * length || /[^0-9a-f]/.test(text)) return undefined;
  const digit = (index: number) => text.charCodeAt(index) - (text.charCodeAt(index) > 57 ? 87 : 48);
  return new Uint8Array(length).map((_, index) => 16 * digit(2 * index) + digit(2 * index + 1));
}

/** Reads base64 in its one canonical spelling. */
export function fromBase64(text: string): Bytes | undefined {
  try {
    const binary = atob(text);
    return btoa(binary) === text ? Uint8Array.from(binary, (byte) => byte.charCodeAt(0)) : undefined;
  } catch {
    return undefined;
  }
}

export function randomHex(length: number): string {
  return toHex(crypto.getRandomValues(new Uint8Array(length)));
}
