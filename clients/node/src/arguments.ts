// Checks what callers give, since JavaScript would pass over a misspelt option in silence.

import type { Consistency, Digest } from "./types.js";

export interface WireConsistency {
  latest?: true;
  atVersion?: number;
  atLeastVersion?: number;
  commitId?: Buffer;
}

export function checkNames(options: object, known: string[]): void {
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined) throw new TypeError(`there is no option ${unknown}; use ${known.join(", ")}`);
}

/** A copy, which the caller cannot change while it waits. */
export function raw(digest: Digest): Buffer {
  if (digest instanceof Uint8Array && digest.length === 32) return Buffer.from(digest);
  if (typeof digest === "string" && /^(sha256:)?[0-9a-f]{64}$/i.test(digest)) {
    return Buffer.from(digest.slice(-64), "hex");
  }
  const shown = typeof digest === "string" ? JSON.stringify(digest.slice(0, 140)) : "a value";
  throw new TypeError(`${shown} is no SHA-256 digest: give 64 hex digits or 32 bytes`);
}

export function listOf<Given extends Digest>(digests: Iterable<Given>): Given[] {
  const given: unknown = digests;
  if (typeof given === "string" || given instanceof Uint8Array) {
    throw new TypeError("give a list of digests, not one digest");
  }
  return [...digests];
}

export function wireConsistency(consistency: Consistency): WireConsistency {
  if (consistency === "latest") return { latest: true };
  if (consistency === "cached") return {};
  if (typeof consistency !== "object") {
    throw new TypeError('the consistency must be "latest", "cached", {at} or {atLeast}');
  }
  const isExact = "at" in consistency;
  checkNames(consistency, isExact ? ["at", "commitId"] : ["atLeast", "commitId"]);
  const version = isExact ? consistency.at : consistency.atLeast;
  if (!Number.isSafeInteger(version) || version < 0) throw new TypeError("a version is a whole number");
  const { commitId = "" } = consistency;
  if (!/^([0-9a-f]{32})?$/i.test(commitId)) throw new TypeError("a commit id has 32 hex digits");
  return { [isExact ? "atVersion" : "atLeastVersion"]: version, commitId: Buffer.from(commitId, "hex") };
}
