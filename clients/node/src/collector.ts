// One run of a collector. collection.proto describes the calls.

import { newId, thisProcess, type Connection, type Reply } from "./connection.js";
import { countOf, isDigestText, pack, packedParts, unpackAsHex, type Packed } from "./digests.js";
import { awaitDone, forEach, NotDone } from "./outcomes.js";
import { RetryBudget, repeat, sleep } from "./retry-budget.js";
import { ArtifactBloomError, BlobsLost } from "./types.js";
import type { Collected, CollectOptions, Digest, Digests, Listing } from "./types.js";

/** An upload of a claimed digest waits until its whole batch is deleted. */
const BATCH_SIZE = 200;
/** A renewal that fails with one of these may still be made up for by the next. */
const MAY_PASS = ["UNAVAILABLE", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED", "CANCELLED"];

interface State extends Reply {
  task: string;
  step: number;
  digests: Packed;
  waitSeconds: number;
  otherRenewals: number;
  retired: number;
  revived: number;
  deleted: number;
  missing: number;
  lost: number;
  warning: string;
}

/** A store's listing may have names that are no digests, such as those of unfinished uploads. */
async function* withoutStrays(names: Digests, like: Packed): AsyncGenerator<Digest> {
  if (typeof names === "string") throw new TypeError("give a list of digests, not one digest");
  for await (const name of names) {
    if (typeof name !== "string" || isDigestText(name, like)) yield name;
  }
}

function inSeconds(milliseconds?: number): number | undefined {
  return milliseconds === undefined ? undefined : milliseconds / 1000;
}

export class CollectorRun {
  readonly #name: { catalog: string; runId: Buffer };
  /** The present task, and the counts so far. */
  #state!: State;
  // When the last renewal that succeeded was sent. The first clock stands still while the machine is
  // suspended, and the second may be stepped, so either can make a renewal due.
  #renewedAt = { steady: -Infinity, wall: -Infinity };
  /** Why the run may not go on. */
  #stopCause?: ArtifactBloomError;
  /** How many deletes may still take effect. */
  #running = 0;
  readonly #deleteFailures: unknown[] = [];
  readonly #lost: string[] = [];
  readonly #garbage: string[] = [];

  constructor(
    private readonly connection: Connection,
    private readonly referenced: Listing,
    private readonly remove: (digest: string) => unknown,
    private readonly options: CollectOptions & { ttlMs: number; concurrency: number; deleteTimeoutMs: number },
  ) {
    this.#name = { catalog: connection.catalog, runId: newId() };
  }

  async collect(): Promise<Collected> {
    const { ttlMs, dryRun } = this.options;
    await this.#begin();
    const stopRenewing = repeat(() => this.#renew(new RetryBudget(ttlMs / 4)), ttlMs / 4);
    try {
      while (this.#state.task !== "TASK_DONE") {
        const result = await this.#doTask();
        const { step, catalogVersion: seenVersion, commitId: seenCommitId } = this.#state;
        this.#state = await this.#call("ContinueCollection", { ...result, step, seenVersion, seenCommitId });
      }
    } finally {
      stopRenewing();
      // If this fails, the next run takes this one for dead.
      const budget = new RetryBudget(Math.max(ttlMs / 4, 5000));
      await this.#call("EndCollection", { deletesHaveEnded: this.#running === 0 }, budget).catch(() => {});
    }
    if (this.#deleteFailures.length > 0) throw this.#deleteFailures[0];
    const { retired, revived, deleted, lost, missing, warning } = this.#state;
    const collected = { retired, revived, deleted, lost, missing };
    if (dryRun === true) return { ...collected, garbage: this.#garbage, warning };
    if (lost > 0) throw new BlobsLost(collected, this.#lost, this.#state.digests.algorithm);
    return collected;
  }

  /** Waits out a collector that has died. The server refuses if that one is alive. */
  async #begin(): Promise<void> {
    const { ttlMs, signal, ...options } = this.options;
    const settings = {
      ttlSeconds: ttlMs / 1000,
      holder: thisProcess(),
      batchSize: BATCH_SIZE,
      fence: "FENCE_NONE",
      listsStore: options.stored !== undefined,
      graceSeconds: inSeconds(options.graceMs),
      maxWaitSeconds: inSeconds(options.maxWaitMs),
      maxLifeSeconds: inSeconds(options.maxLifeMs),
      maxRemovalPercent: options.maxRemoval,
      force: options.force === true,
      dryRun: options.dryRun === true,
      takeOver: options.takeOver === true,
    };
    let otherRenewals: number | undefined;
    for (let watchedSince = performance.now(); ; ) {
      const fields = { ...settings, otherRenewals, watchedSeconds: (performance.now() - watchedSince) / 1000 };
      this.#state = await this.#call("BeginCollection", fields, new RetryBudget(this.connection.deadlineMs, signal));
      if (this.#state.task !== "TASK_WATCH") return;
      if (otherRenewals !== this.#state.otherRenewals) watchedSince = performance.now();
      otherRenewals = this.#state.otherRenewals;
      await sleep(Math.min(1000 * this.#state.waitSeconds, 250), signal);
    }
  }

  /** Returns the fields that tell the server its result. */
  async #doTask(): Promise<object> {
    const digests = unpackAsHex(this.#state.digests);
    switch (this.#state.task) {
      case "TASK_LIST":
        return { listedCount: await this.#list() };
      case "TASK_DELETE":
        return { deleted: pack(await this.#delete(digests)) };
      case "TASK_PROCEED":
        await sleep(1000 * this.#state.waitSeconds, this.options.signal);
        return {};
      case "TASK_SHOW_LOST":
        this.#lost.push(...digests);
        return {};
      case "TASK_SHOW_TO_RETIRE":
      case "TASK_SHOW_TO_DELETE":
        this.#garbage.push(...digests);
        return {};
      default:
        throw new ArtifactBloomError("UNIMPLEMENTED", "the server has a task that this client lacks; upgrade it");
    }
  }

  /** Returns how many digests it has sent. */
  async #list(): Promise<number> {
    const { stored } = this.options;
    const storedCount = stored === undefined ? 0 : await this.#sendListing("LISTING_STORED", withoutStrays(await stored(), this.#state.digests));
    return storedCount + (await this.#sendListing("LISTING_REFERENCED", await this.referenced()));
  }

  async #sendListing(listing: string, digests: Digests): Promise<number> {
    let count = 0;
    for await (const packed of packedParts(digests)) {
      await this.#call("SendListing", { step: this.#state.step, listing, part: count, digests: packed });
      count += countOf(packed);
    }
    return count;
  }

  /** Returns the digests whose blobs are gone. */
  async #delete(claimed: string[]): Promise<string[]> {
    const deleted: string[] = [];
    await forEach(claimed, this.options.concurrency, async (digest) => {
      await this.#checkMayDelete();
      this.#running++;
      try {
        await this.#inTime(awaitDone(this.remove(digest), "delete"));
        deleted.push(digest);
      } catch (failure) {
        // It may yet take effect, so the run ends with it still counted as running.
        if (failure instanceof NotDone) throw failure;
        if (this.#deleteFailures.length === 0) this.#deleteFailures.push(failure);
      }
      this.#running--;
    });
    return deleted;
  }

  async #inTime(deleting: Promise<void>): Promise<void> {
    const { deleteTimeoutMs } = this.options;
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<never>((_, reject) => {
      const giveUp = () => {
        reject(new NotDone(`delete did not end within ${String(deleteTimeoutMs)} ms`));
      };
      // Node runs a timer at once if its delay is above this.
      timer = setTimeout(giveUp, Math.min(deleteTimeoutMs, 2 ** 31 - 1));
    });
    await Promise.race([deleting, late]).finally(() => {
      clearTimeout(timer);
    });
  }

  async #checkMayDelete(): Promise<void> {
    const { ttlMs, signal } = this.options;
    signal?.throwIfAborted();
    while (this.#stopCause === undefined) {
      const { steady, wall } = this.#renewedAt;
      if (Math.max(performance.now() - steady, Date.now() - wall) < ttlMs / 2) return;
      await this.#renew(new RetryBudget(this.connection.deadlineMs, signal));
    }
    throw this.#stopCause;
  }

  async #renew(budget: RetryBudget): Promise<void> {
    const sentAt = { steady: performance.now(), wall: Date.now() };
    try {
      await this.#call("RenewCollection", {}, budget);
    } catch (failure) {
      if (failure instanceof ArtifactBloomError && !MAY_PASS.includes(failure.code)) this.#stopCause = failure;
      throw failure;
    }
    if (sentAt.steady > this.#renewedAt.steady) this.#renewedAt = sentAt;
  }

  #call(
    method: string,
    fields: object,
    budget = RetryBudget.withFailures(this.connection.deadlineMs, this.options.signal),
  ): Promise<State> {
    return this.connection.call(method, { ...this.#name, ...fields }, budget);
  }
}
