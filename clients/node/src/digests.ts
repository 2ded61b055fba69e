// Between the digests that callers give and the packed bytes that the server takes.

import { isArrayBuffer, isUint8Array } from "node:util/types";

import type { Digest, Digests } from "./types.js";

export const SIZE = 32;
/** The most digests in one message. */
export const BATCH = 50_000;

function describe(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.slice(0, 140));
  if (isUint8Array(value) || isArrayBuffer(value)) return `a value of ${value.byteLength} bytes`;
  return value === null || value === undefined ? String(value) : `a value of type ${typeof value}`;
}

export function isDigestText(text: string): boolean {
  return /^(sha256:)?[0-9a-f]{64}$/i.test(text);
}

/** Returns false if it is no digest. */
function writeDigest(digest: Digest, packed: Buffer, offset: number): boolean {
  if (typeof digest === "string") {
    return isDigestText(digest) && packed.write(digest.slice(-64), offset, "hex") === SIZE;
  }
  // isArrayBuffer is a call into Node itself, so the usual case comes first.
  const bytes = !isUint8Array(digest) && isArrayBuffer(digest) ? new Uint8Array(digest) : digest;
  if (!isUint8Array(bytes) || bytes.length !== SIZE) return false;
  packed.set(bytes, offset);
  return true;
}

function refuse(what: string): never {
  throw new TypeError(`${what} is no SHA-256 digest: give 64 hex digits or 32 bytes`);
}

/** A copy, which the caller cannot change while it waits. */
export function raw(digest: Digest): Buffer {
  const packed = Buffer.allocUnsafe(SIZE);
  return writeDigest(digest, packed, 0) ? packed : refuse(describe(digest));
}

/** The digests end to end. `first` is the index of the first in the caller's own list. */
export function pack(digests: Digest[], first = 0): Buffer {
  if (digests.every((digest) => typeof digest === "string" && digest.length === 2 * SIZE)) {
    // Node stops at the first character that is no hex digit, but looks only at its low byte.
    const text = (digests as string[]).join("");
    const whole = Buffer.from(text, "hex");
    if (whole.length === SIZE * digests.length && Buffer.byteLength(text) === text.length) return whole;
  }
  const packed = Buffer.allocUnsafe(SIZE * digests.length);
  const wrong = digests.findIndex((digest, i) => !writeDigest(digest, packed, SIZE * i));
  if (wrong >= 0) refuse(`${describe(digests[wrong])}, at index ${first + wrong},`);
  return packed;
}

export function unpackAsHex(packed: Buffer): string[] {
  return Array.from({ length: packed.length / SIZE }, (_, i) => packed.toString("hex", SIZE * i, SIZE * (i + 1)));
}

/** One for each message, and at least one. */
export function piecesOf(packed: Buffer): Buffer[] {
  const step = BATCH * SIZE;
  return Array.from({ length: Math.max(1, Math.ceil(packed.length / step)) }, (_, i) =>
    packed.subarray(i * step, (i + 1) * step),
  );
}

function checkIsMany(digests: unknown): void {
  if (typeof digests === "string" || isUint8Array(digests) || isArrayBuffer(digests)) {
    throw new TypeError("give a list of digests, not one digest");
  }
}

export function listOf<Given extends Digest>(digests: Iterable<Given>): Given[] {
  checkIsMany(digests);
  return [...digests];
}

/** Reads the caller's digests, in parts that fit one message. */
export async function* packedParts(digests: Digests): AsyncGenerator<Buffer> {
  checkIsMany(digests);
  let part = Buffer.allocUnsafe(BATCH * SIZE);
  let count = 0;
  // Each is copied at once, since the caller may use one buffer for all of them.
  for await (const digest of digests) {
    if (!writeDigest(digest, part, SIZE * (count % BATCH))) refuse(`${describe(digest)}, at index ${count},`);
    if (++count % BATCH !== 0) continue;
    yield part;
    part = Buffer.allocUnsafe(BATCH * SIZE);
  }
  if (count % BATCH !== 0) yield part.subarray(0, SIZE * (count % BATCH));
}
