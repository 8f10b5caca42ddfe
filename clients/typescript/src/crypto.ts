import { type Bytes, concat } from "./bytes.js";

export function subtle(): SubtleCrypto {
  const available = crypto.subtle as SubtleCrypto | undefined;
  if (!available)
    throw new Error("WebCrypto is missing; a browser offers it only over HTTPS or on localhost");
  return available;
}

export async function sha256(...parts: Uint8Array[]): Promise<Bytes> {
  return sha256Of(concat(parts));
}

export async function sha256Of(bytes: Bytes): Promise<Bytes> {
  return new Uint8Array(await subtle().digest("SHA-256", bytes));
}

export async function isSignature(publicKey: Bytes, message: Bytes, signature: Bytes): Promise<boolean> {
  try {
    const key = await subtle().importKey("raw", publicKey, "Ed25519", false, ["verify"]);
    return await subtle().verify("Ed25519", key, signature, message);
  } catch (error) {
    // A key that is no point signs nothing. A runtime without Ed25519 is another matter.
    if (error instanceof DOMException && error.name === "DataError") return false;
    throw error;
  }
}
