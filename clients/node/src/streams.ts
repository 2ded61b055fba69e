// Exports and watches, which resume by themselves after a break.

import type { WireConsistency } from "./arguments.js";
import type { Connection, Reply } from "./connection.js";
import { unpackAsHex, type Packed } from "./digests.js";
import { RetryBudget } from "./retry-budget.js";
import { ArtifactBloomError, type Change } from "./types.js";

/** The messages of a stream, and undefined whenever it has broken and `request` is sent again. */
async function* resumed<Message>(
  connection: Connection,
  method: string,
  request: object,
  signal?: AbortSignal,
): AsyncGenerator<Message | undefined> {
  let budget = RetryBudget.withFailures(connection.deadlineMs, signal);
  for (;;) {
    const began = performance.now();
    try {
      yield* connection.stream<Message>(method, request, signal);
      return;
    } catch (failure) {
      if (!(failure instanceof ArtifactBloomError)) throw failure;
      // A stream that lasted has shown that the outage before it was over.
      if (performance.now() - began > Math.min(connection.deadlineMs, 30_000)) {
        budget = RetryBudget.withFailures(connection.deadlineMs, signal);
      }
      await connection.pauseAfter(failure, budget);
    }
    yield undefined;
  }
}

/** Yields each digest of one version in hex, in order. It throws rather than end early. */
export class Export implements AsyncIterable<string> {
  /** These two are set once iteration has begun. */
  version?: number;
  commitId?: string;
  readonly #connection: Connection;
  readonly #request: { catalog: string; consistency: WireConsistency };
  readonly #signal?: AbortSignal;

  constructor(connection: Connection, consistency: WireConsistency, signal?: AbortSignal) {
    this.#connection = connection;
    this.#request = { catalog: connection.catalog, consistency };
    this.#signal = signal;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<string> {
    // After a break, the same version comes again from its start. Both count bytes.
    let received = 0;
    let given = 0;
    for await (const page of resumed<Reply & Packed>(this.#connection, "Export", this.#request, this.#signal)) {
      if (page === undefined) {
        received = 0;
        continue;
      }
      this.#request.consistency = { atVersion: page.catalogVersion, commitId: page.commitId };
      this.version = page.catalogVersion;
      this.commitId = page.commitId.toString("hex");
      const fresh = page.packed.subarray(given - received);
      received += page.packed.length;
      given += fresh.length;
      yield* unpackAsHex({ ...page, packed: fresh });
    }
  }
}

export interface WatchRequest {
  catalog: string;
  sinceVersion: number;
  sinceCommitId: Buffer;
  stopAtHead: boolean;
}

interface WatchPart extends Reply {
  added: Buffer;
  removed: Buffer;
  digestSize: number;
  continues: boolean;
}

export async function* watch(connection: Connection, request: WatchRequest, signal?: AbortSignal): AsyncGenerator<Change> {
  let parts: WatchPart[] = [];
  for await (const part of resumed<WatchPart>(connection, "Watch", request, signal)) {
    if (part !== undefined) {
      parts.push(part);
      if (part.continues) continue;
      request.sinceVersion = part.catalogVersion;
      request.sinceCommitId = part.commitId;
      yield {
        version: part.catalogVersion,
        commitId: part.commitId.toString("hex"),
        added: parts.flatMap((one) => unpackAsHex({ ...one, packed: one.added })),
        removed: parts.flatMap((one) => unpackAsHex({ ...one, packed: one.removed })),
      };
    }
    // After a break, a version that was not whole comes again.
    parts = [];
  }
}
