// Between the digests that callers give and the packed bytes that the server takes. The client does
// not know its catalog's algorithm. It tells the server the length and the label of what it was
// given, and the server refuses those of another.

import { isArrayBuffer, isUint8Array } from "node:util/types";

import type { Digest, Digests } from "./types.js";

/** Digests end to end, as in the protos' DigestList. The algorithm is empty unless a label has named it. */
export interface Packed {
  packed: Buffer;
  digestSize: number;
  algorithm: string;
}

/** The most digests in one message. */
const BATCH = 50_000;
const SIZES = [16, 20, 32];
const DIGEST_TEXT = /^(?:([a-z0-9-]{1,12}):)?([0-9a-f]{64}|[0-9a-f]{40}|[0-9a-f]{32})$/i;

function describe(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.slice(0, 140));
  if (isUint8Array(value) || isArrayBuffer(value)) return `a value of ${value.byteLength} bytes`;
  return value === null || value === undefined ? String(value) : `a value of type ${typeof value}`;
}

/** Whether it is a digest of the algorithm that a reply's list has. */
export function isDigestText(text: string, like: Packed): boolean {
  const [, label = like.algorithm, hex = ""] = DIGEST_TEXT.exec(text) ?? [];
  return hex.length === 2 * like.digestSize && label.toLowerCase() === like.algorithm;
}

/** Copies digests one by one, so that the caller may use one buffer for all of them. */
class Packer {
  count = 0;
  #bytes = Buffer.alloc(0);
  #size = 32;
  #algorithm = "";

  constructor(private readonly capacity: number) {}

  /** `index` is its place in the caller's own list, if there is one. */
  add(digest: Digest, index?: number): void {
    const [, label = "", hex = ""] = (typeof digest === "string" ? DIGEST_TEXT.exec(digest) : null) ?? [];
    // isArrayBuffer is a call into Node itself, so the usual case comes first.
    const bytes = typeof digest === "string" || isUint8Array(digest) || !isArrayBuffer(digest) ? digest : new Uint8Array(digest);
    const size = isUint8Array(bytes) ? bytes.length : hex.length / 2;
    const cause = this.#whyNot(size, label.toLowerCase());
    if (cause !== "") throw new TypeError(`${describe(digest)}${index === undefined ? "" : `, at index ${index},`} ${cause}`);
    if (this.count === 0) this.#bytes = Buffer.allocUnsafe(this.capacity * size);
    if (isUint8Array(bytes)) this.#bytes.set(bytes, this.count * size);
    else this.#bytes.write(hex, this.count * size, "hex");
    this.count++;
    this.#size = size;
    this.#algorithm ||= label.toLowerCase();
  }

  finish(): Packed {
    return { packed: this.#bytes.subarray(0, this.count * this.#size), digestSize: this.#size, algorithm: this.#algorithm };
  }

  #whyNot(size: number, label: string): string {
    if (!SIZES.includes(size)) return "is no digest: give 64 hex digits or 32 bytes, or as many as SHA-1 or MD5 has in a catalog of those";
    if (this.count > 0 && size !== this.#size) return `has ${size} bytes, and the digests before it have ${this.#size}`;
    const isOther = label !== "" && this.#algorithm !== "" && label !== this.#algorithm;
    return isOther ? `is of ${label}, and the digests before it are of ${this.#algorithm}` : "";
  }
}

/** A copy, which the caller cannot change while it waits. */
export function packOne(digest: Digest): Packed {
  const packer = new Packer(1);
  packer.add(digest);
  return packer.finish();
}

export function pack(digests: Digest[]): Packed {
  const digestSize = typeof digests[0] === "string" ? digests[0].length / 2 : 0;
  if (SIZES.includes(digestSize) && digests.every((digest) => typeof digest === "string" && digest.length === 2 * digestSize)) {
    // Node stops at the first character that is no hex digit, but looks only at its low byte.
    const text = (digests as string[]).join("");
    const packed = Buffer.from(text, "hex");
    if (packed.length === digestSize * digests.length && Buffer.byteLength(text) === text.length) return { packed, digestSize, algorithm: "" };
  }
  const packer = new Packer(digests.length);
  for (const [index, digest] of digests.entries()) packer.add(digest, index);
  return packer.finish();
}

export function countOf({ packed, digestSize }: Packed): number {
  return packed.length / digestSize;
}

export function unpackAsHex({ packed, digestSize }: Omit<Packed, "algorithm">): string[] {
  return Array.from({ length: packed.length / digestSize }, (_, i) => packed.toString("hex", digestSize * i, digestSize * (i + 1)));
}

/** One for each message, and at least one. */
export function piecesOf(digests: Packed): Packed[] {
  const step = BATCH * digests.digestSize;
  return Array.from({ length: Math.max(1, Math.ceil(digests.packed.length / step)) }, (_, i) => ({
    ...digests,
    packed: digests.packed.subarray(i * step, (i + 1) * step),
  }));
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
export async function* packedParts(digests: Digests): AsyncGenerator<Packed> {
  checkIsMany(digests);
  let packer = new Packer(BATCH);
  let index = 0;
  for await (const digest of digests) {
    packer.add(digest, index++);
    if (packer.count < BATCH) continue;
    yield packer.finish();
    packer = new Packer(BATCH);
  }
  if (packer.count > 0) yield packer.finish();
}
