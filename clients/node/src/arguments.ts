// Checks what callers give, since JavaScript would pass over a misspelt option in silence.

import type { Consistency } from "./types.js";

export interface WireConsistency {
  latest?: true;
  atVersion?: number;
  atLeastVersion?: number;
  commitId?: Buffer;
  leased?: true;
}

export function checkNames(options: object, known: string[]): void {
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined) throw new TypeError(`there is no option ${unknown}; use ${known.join(", ")}`);
}

export function checkTime(name: string, milliseconds: number): number {
  if (typeof milliseconds !== "number" || Number.isNaN(milliseconds)) throw new TypeError(`${name} must be a number`);
  return milliseconds;
}

export function checkConcurrency(concurrency = 1): number {
  if (!Number.isSafeInteger(concurrency) || concurrency < 1) throw new TypeError("concurrency is a whole number of 1 or more");
  return concurrency;
}

export function checkVersion(version: number): number {
  if (!Number.isSafeInteger(version) || version < 0) throw new TypeError("a version is a whole number");
  return version;
}

export function commitIdBytes(commitId = ""): Buffer {
  if (!/^([0-9a-f]{32})?$/i.test(commitId)) throw new TypeError("a commit id has 32 hex digits");
  return Buffer.from(commitId, "hex");
}

export function wireConsistency(consistency: Consistency): WireConsistency {
  if (consistency === "latest") return { latest: true };
  if (consistency === "cached") return {};
  if (typeof consistency !== "object") {
    throw new TypeError('the consistency must be "latest", "cached", {at} or {atLeast}');
  }
  const isExact = "at" in consistency;
  checkNames(consistency, isExact ? ["at", "commitId"] : ["atLeast", "commitId"]);
  const version = checkVersion(isExact ? consistency.at : consistency.atLeast);
  return { [isExact ? "atVersion" : "atLeastVersion"]: version, commitId: commitIdBytes(consistency.commitId) };
}
