// One run of a collector. collection.proto describes the calls.

import { newId, thisProcess, type Connection, type Reply } from "./connection.js";
import { pack, packedParts, SIZE, unpackAsHex } from "./digests.js";
import { RetryBudget, repeat, sleep } from "./retry-budget.js";
import type { Collected, CollectOptions, Listing } from "./types.js";

/** An upload of a claimed digest waits until its whole batch is deleted, one blob at a time. */
const BATCH_SIZE = 200;
// One blob that cannot be deleted must not stop every run. But if the store is down, each further
// claim would only keep more digests from being uploaded.
const MOST_FAILED_BATCHES_IN_A_ROW = 3;

interface State extends Reply, Collected {
  batchCount: number;
  garbageCount: number;
  oldClaimCount: number;
  clearedRetirement: number;
  awaitedLeases: number;
  waitSeconds: number;
  otherRenewals: number;
  digests: { packed: Buffer };
}

export class CollectorRun {
  readonly #name: { catalog: string; runId: Buffer };
  /** The reply to the last step. */
  #state!: State;
  #nextBatch = 0;
  /** When the last renewal that succeeded was sent. The database counts the ttl from later. */
  #renewedAt = 0;
  readonly #deleteFailures: unknown[] = [];

  constructor(
    private readonly connection: Connection,
    private readonly referenced: Listing,
    private readonly remove: (digest: string) => unknown,
    private readonly options: CollectOptions & { ttlMs: number },
  ) {
    this.#name = { catalog: connection.catalog, runId: newId() };
  }

  async collect(): Promise<Collected> {
    const { ttlMs } = this.options;
    await this.#begin();
    // A failure shows when the next step is taken, or the next delete is due.
    const stopRenewing = repeat(() => this.#renew(new RetryBudget(ttlMs / 4)), ttlMs / 4);
    try {
      await this.#retire();
      if (this.#state.garbageCount + this.#state.oldClaimCount > 0) {
        await this.#awaitLeases();
        await this.#deleteUnreferenced();
      }
    } finally {
      stopRenewing();
      // If this fails, the run expires.
      await this.#call("EndCollection", {}, new RetryBudget(ttlMs / 4)).catch(() => {});
    }
    if (this.#deleteFailures.length > 0) throw this.#deleteFailures[0];
    const { retired, revived, deleted } = this.#state;
    return { retired, revived, deleted };
  }

  /** Waits out a collector that has died. The server refuses if that one is alive. */
  async #begin(): Promise<void> {
    const { ttlMs, signal } = this.options;
    for (let otherRenewals: number | undefined; ; otherRenewals = this.#state.otherRenewals) {
      const fields = { ttlSeconds: ttlMs / 1000, holder: thisProcess(), batchSize: BATCH_SIZE, otherRenewals };
      this.#renewedAt = performance.now();
      this.#state = await this.#call("BeginCollection", fields, new RetryBudget(this.connection.deadlineMs, signal));
      if (this.#state.waitSeconds === 0) return;
      await sleep(Math.min(1000 * this.#state.waitSeconds, 250), signal);
    }
  }

  async #retire(): Promise<void> {
    const { stored, force } = this.options;
    const referencedCount = await this.#sendListing("LISTING_REFERENCED", this.referenced);
    const storedCount = stored === undefined ? 0 : await this.#sendListing("LISTING_STORED", stored);
    await this.#step("PlanRetirement", { referencedCount, storedCount, force: force === true });
    while (this.#nextBatch < this.#state.batchCount) await this.#runBatch();
  }

  async #awaitLeases(): Promise<void> {
    const budget = new RetryBudget(this.options.maxWaitMs ?? Infinity, this.options.signal);
    do {
      await this.#step("CheckLeases", {});
    } while (this.#state.awaitedLeases > 0 && (await budget.pause()));
  }

  async #deleteUnreferenced(): Promise<void> {
    const { clearedRetirement } = this.#state;
    const referencedCount = await this.#sendListing("LISTING_REFERENCED_AGAIN", this.referenced);
    await this.#step("PlanDeletion", { referencedCount, clearedRetirement, force: this.options.force === true });
    for (let failures = 0; this.#nextBatch < this.#state.batchCount && failures < MOST_FAILED_BATCHES_IN_A_ROW; ) {
      failures = (await this.#runBatch()) ? 0 : failures + 1;
    }
  }

  /** Returns how many digests it has. */
  async #sendListing(listing: string, source: Listing): Promise<number> {
    let count = 0;
    for await (const packed of packedParts(await source())) {
      await this.#call("SendListing", { listing, part: count, digests: { packed } });
      count += packed.length / SIZE;
    }
    return count;
  }

  /** Returns false if it had blobs to delete, and all of those deletes failed. */
  async #runBatch(): Promise<boolean> {
    const batch = this.#nextBatch++;
    await this.#step("RunBatch", { batch });
    const claimed = unpackAsHex(this.#state.digests.packed);
    if (claimed.length === 0) return true;
    const deleted = [];
    for (const digest of claimed) {
      if (await this.#tryToDelete(digest)) deleted.push(digest);
    }
    await this.#step("FinishBatch", { batch, deleted: { packed: pack(deleted) } });
    return deleted.length > 0;
  }

  async #tryToDelete(digest: string): Promise<boolean> {
    const { ttlMs, signal } = this.options;
    signal?.throwIfAborted();
    // Once the ttl has passed, another run may finish this claim, and the blob be put again.
    while (performance.now() - this.#renewedAt > ttlMs / 2) {
      await this.#renew(new RetryBudget(this.connection.deadlineMs, signal));
    }
    try {
      await this.remove(digest);
      return true;
    } catch (failure) {
      if (this.#deleteFailures.length === 0) this.#deleteFailures.push(failure);
      return false;
    }
  }

  async #renew(budget: RetryBudget): Promise<void> {
    const sentAt = performance.now();
    await this.#call("RenewCollection", {}, budget);
    this.#renewedAt = Math.max(this.#renewedAt, sentAt);
  }

  /** Each step confirms the version that the one before saw. */
  async #step(method: string, fields: object): Promise<void> {
    const { catalogVersion: seenVersion, commitId: seenCommitId } = this.#state;
    this.#state = await this.#call(method, { ...fields, seenVersion, seenCommitId });
  }

  #call(
    method: string,
    fields: object,
    budget = RetryBudget.withFailures(this.connection.deadlineMs, this.options.signal),
  ): Promise<State> {
    return this.connection.call(method, { ...this.#name, ...fields }, budget);
  }
}
