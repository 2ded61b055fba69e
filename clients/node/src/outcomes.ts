// Runs a caller's puts and deletes, and tells whether each has really been done. Many ways to store a
// blob return at once, or report a failure only in their result. Taking such a result for success
// would make a missing blob present, or let a delete land after its claim has ended.

import { EventEmitter } from "node:events";
import { isGeneratorObject } from "node:util/types";

/** The work may still be under way. */
export class NotDone extends TypeError {}

/** Waits for what a put or a delete has returned, and throws unless that shows success. */
export async function awaitDone(returned: unknown, what: "put" | "delete"): Promise<void> {
  const result: unknown = await returned;
  if (result === false && what === "put") throw new Error("put failed: it returned false");
  if (typeof result !== "object" || result === null) return;
  if (result instanceof Error) throw result;
  if (Array.isArray(result)) {
    const outcomes = await Promise.allSettled(result.map((part) => awaitDone(part, what)));
    const failures = outcomes.flatMap((outcome) => (outcome.status === "rejected" ? [outcome.reason as unknown] : []));
    if (failures.length > 0) throw failures.find((failure) => failure instanceof NotDone) ?? failures[0];
    return;
  }
  const { status, statusCode, pid, promise, reason } = result as Record<string, unknown>;
  // What Promise.allSettled and spawnSync give.
  if (status === "rejected") throw reason;
  if (typeof pid === "number" && status !== undefined) {
    if (status !== 0) throw new Error(`${what} failed: its process did not exit with 0`);
    return;
  }
  // fetch's responses have the first, and those of node:http and undici the second.
  const code = status ?? statusCode;
  if (typeof code === "number") {
    const isGone = what === "delete" && (code === 404 || code === 410);
    if (code >= 300 && code < 600 && !isGone) {
      throw new Error(`${what} failed: it returned a response with the status ${String(code)}`);
    }
  } else if (result instanceof EventEmitter || isGeneratorObject(result) || typeof promise === "function") {
    // Streams, requests and child processes; generators; and the requests of AWS's older SDK.
    throw new NotDone(`${what} returned a ${result.constructor.name || "generator"}, whose work may not be done; return a promise of its end`);
  }
}

/** After a failure, it begins no more work, waits for what has begun, and throws. */
export async function forEach<Item>(
  items: readonly Item[],
  concurrency: number,
  work: (item: Item) => Promise<void>,
): Promise<void> {
  const left = items.values();
  const failures: unknown[] = [];
  const worker = async () => {
    for (let item = left.next(); item.done !== true && failures.length === 0; item = left.next()) {
      await work(item.value).catch((failure: unknown) => failures.push(failure));
    }
  };
  await Promise.all(Array.from({ length: Math.min(concurrency, items.length) }, worker));
  if (failures.length > 0) throw failures[0];
}
