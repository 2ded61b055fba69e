// An uploader's side of a lease. lease.proto describes the calls.

import { checkConcurrency, checkNames } from "./arguments.js";
import { newId, thisProcess, type Connection, type Reply } from "./connection.js";
import { listOf, pack, packOne, piecesOf, unpackAsHex, type Packed } from "./digests.js";
import { awaitDone, forEach } from "./outcomes.js";
import { RetryBudget, repeat } from "./retry-budget.js";
import { ask } from "./reads.js";
import { ArtifactBloomError, LeaseLost, type Digest, type LeaseOptions, type UploadOptions, type WriteOptions } from "./types.js";

/** How many blobs are put before their digests are added. */
const UPLOAD_BATCH = 500;
/** The longest wait to close a lease whose work has failed. */
const HURRIED_CLOSE_MS = 2000;

interface Added extends Reply {
  putAgain: Packed;
  claimed: Packed;
  stamp: number;
}

/** While it is held, no collector deletes a blob that it has found present or has uploaded. */
export class Lease {
  /** As `artifact-bloom lease list` shows it. */
  readonly id: string;
  readonly #connection: Connection;
  readonly #name: { catalog: string; leaseId: Buffer };
  readonly #signal?: AbortSignal;
  #identity: Buffer = Buffer.alloc(0);
  // The newest version that a reply has named. Each call has the server confirm it, so a restore or
  // a failover cannot lose what the holder relies on unnoticed.
  #seen: { seenVersion: number; seenCommitId: Buffer } = { seenVersion: -1, seenCommitId: Buffer.alloc(0) };
  /** The highest of any reply. An add shows with it that its puts began after that reply. */
  #stamp = 0;
  #loss?: LeaseLost;
  #runningUploads = 0;
  // What failed uploads have left undone, in hex, unless a later upload has done it. Nothing shows
  // whether anyone has looked at a promise's rejection.
  readonly #notUploaded = new Map<string, unknown>();

  private constructor(connection: Connection, signal?: AbortSignal) {
    this.#connection = connection;
    this.#name = { catalog: connection.catalog, leaseId: newId() };
    this.#signal = signal;
    this.id = this.#name.leaseId.toString("hex");
  }

  /** See Client.lease. */
  static async hold<Result>(
    connection: Connection,
    work: (lease: Lease) => Result | Promise<Result>,
    ttlMs: number,
    { signal, holder }: LeaseOptions,
  ): Promise<Result> {
    const lease = new Lease(connection, signal);
    await lease.#open(ttlMs, holder ?? thisProcess());
    const stopRenewing = repeat(() => lease.#renew(ttlMs / 3), ttlMs / 3);
    try {
      const result = await work(lease);
      lease.#checkUploads();
      await lease.#underLease(() => lease.#close(new RetryBudget(connection.deadlineMs, signal)));
      // One may have begun while the lease was being closed.
      lease.#checkUploads();
      return result;
    } catch (failure) {
      // This only spares a collector the wait for the lease to expire.
      await lease.#close(new RetryBudget(Math.min(connection.deadlineMs, HURRIED_CLOSE_MS))).catch(() => {});
      throw failure;
    } finally {
      stopRenewing();
      lease.#loss = new LeaseLost("ABORTED", "the lease is closed");
    }
  }

  /** Those that are absent, as they were given and in order. */
  async missing<Given extends Digest>(digests: Iterable<Given>, options: WriteOptions = {}): Promise<Given[]> {
    const given = listOf(digests);
    const budget = new RetryBudget(...this.#settle(options));
    let answers: boolean[] = [];
    for (const piece of piecesOf(pack(given))) {
      const consistency = { atLeastVersion: this.#seen.seenVersion, commitId: this.#seen.seenCommitId, leased: true };
      const fields = { consistency, catalogIdentity: this.#identity };
      const reply = await this.#underLease(() => ask(this.#connection, piece, fields, budget));
      this.#noteVersion(reply);
      answers = answers.concat(reply.exists);
    }
    return given.filter((_, i) => !answers[i]);
  }

  /**
   * Calls `put` for each missing digest, adds them, and returns them. What `put` returns is awaited,
   * and an HTTP response must have a status of success. `put` is called again if a collector may have
   * deleted the blob meanwhile. The deadline is for each call to the server, and for each wait for a
   * collector.
   */
  async upload<Given extends Digest>(
    digests: Iterable<Given>,
    put: (digest: Given) => unknown,
    options: UploadOptions = {},
  ): Promise<Given[]> {
    this.#runningUploads++;
    // Until the digests are known, this stands for them, and no later upload makes up for it.
    let undone = () => [""];
    try {
      const { concurrency, ...limits } = options;
      const asked = listOf(digests);
      const packed = pack(asked);
      undone = () => unpackAsHex(packed);
      const given = new Map<string, Given>();
      for (const digest of await this.missing(asked, limits)) {
        const hex = packOne(digest).packed.toString("hex");
        if (!given.has(hex)) given.set(hex, digest);
      }
      const all = [...given.keys()];
      undone = () => all;
      const putOne = (hex: string) => put(given.get(hex) as Given);
      for (let start = 0; start < all.length; start += UPLOAD_BATCH) {
        const batch = all.slice(start, start + UPLOAD_BATCH);
        await this.#uploadBatch(batch, putOne, checkConcurrency(concurrency), ...this.#settle(limits));
      }
      if (this.#notUploaded.size > 0) for (const hex of unpackAsHex(packed)) this.#notUploaded.delete(hex);
      return [...given.values()];
    } catch (failure) {
      for (const hex of undone()) this.#notUploaded.set(hex, failure);
      throw failure;
    } finally {
      this.#runningUploads--;
    }
  }

  #checkUploads(): void {
    if (this.#runningUploads === 0 && this.#notUploaded.size === 0) return;
    if (this.#loss !== undefined) throw this.#loss;
    const [cause] = this.#notUploaded.values();
    const what = this.#runningUploads > 0 ? "is still running" : `has failed (${String(cause)})`;
    throw new ArtifactBloomError(
      "FAILED_PRECONDITION",
      `an upload ${what}, so this lease's blobs may not all be stored; await each upload before writing the manifest`,
    );
  }

  async #uploadBatch(
    toPut: string[],
    put: (hex: string) => unknown,
    concurrency: number,
    deadlineMs: number,
    signal?: AbortSignal,
  ) {
    // A digest that a collector is deleting is not put again until that has finished. Meanwhile it
    // is offered with the batch's first stamp, which is older than any of its puts.
    const firstStamp = this.#stamp;
    let claimed: string[] = [];
    let left = Infinity;
    let budget = new RetryBudget(deadlineMs, signal);
    for (;;) {
      const stamp = this.#stamp;
      const stored: string[] = [];
      try {
        await forEach(toPut, concurrency, async (hex) => {
          signal?.throwIfAborted();
          if (this.#loss !== undefined) throw this.#loss;
          await awaitDone(put(hex), "put");
          stored.push(hex);
        });
      } catch (failure) {
        // The puts that have succeeded are still added, so that none is wasted.
        if (stored.length > 0) await this.#add(stored, stamp, RetryBudget.forWrite(deadlineMs, signal)).catch(() => {});
        throw failure;
      }
      const replies: Added[] = [];
      if (toPut.length > 0) replies.push(await this.#add(toPut, stamp, RetryBudget.forWrite(deadlineMs, signal)));
      if (claimed.length > 0) replies.push(await this.#add(claimed, firstStamp, RetryBudget.forWrite(deadlineMs, signal)));
      toPut = replies.flatMap((reply) => unpackAsHex(reply.putAgain));
      claimed = replies.flatMap((reply) => unpackAsHex(reply.claimed));
      if (toPut.length + claimed.length === 0) return;
      if (toPut.length + claimed.length < left) {
        left = toPut.length + claimed.length;
        budget = new RetryBudget(deadlineMs, signal);
      }
      if (await budget.pause()) continue;
      throw new ArtifactBloomError(
        "UNAVAILABLE",
        `a collector has not finished deleting ${String(replies[0]?.claimed.algorithm)}:${String(claimed[0] ?? toPut[0])}, so it cannot be added yet; ` +
          "'artifact-bloom status' says what holds it up",
      );
    }
  }

  async #open(ttlMs: number, holder: string): Promise<void> {
    const reply = await this.#connection.call<Reply & { catalogIdentity: Buffer }>(
      "OpenLease",
      { ...this.#name, ttlSeconds: ttlMs / 1000, holder },
      new RetryBudget(this.#connection.deadlineMs, this.#signal),
    );
    this.#identity = reply.catalogIdentity;
    this.#noteVersion(reply);
  }

  async #add(digests: string[], stamp: number, budget: RetryBudget): Promise<Added> {
    const request = { ...this.#name, ...this.#seen, digests: pack(digests), stamp, writeId: newId() };
    const reply = await this.#underLease(() => this.#connection.call<Added>("AddUnderLease", request, budget));
    this.#noteVersion(reply);
    this.#stamp = Math.max(this.#stamp, reply.stamp);
    return reply;
  }

  async #renew(deadlineMs: number): Promise<void> {
    await this.#underLease(() => this.#connection.call("RenewLease", this.#name, new RetryBudget(deadlineMs)));
  }

  #close(budget: RetryBudget): Promise<object> {
    return this.#connection.call("CloseLease", { ...this.#name, ...this.#seen }, budget);
  }

  async #underLease<Result>(call: () => Promise<Result>): Promise<Result> {
    if (this.#loss !== undefined) throw this.#loss;
    try {
      return await call();
    } catch (failure) {
      // NOT_FOUND says that the catalog was dropped.
      if (!(failure instanceof ArtifactBloomError) || !["ABORTED", "NOT_FOUND"].includes(failure.code)) throw failure;
      throw (this.#loss ??= new LeaseLost(failure.code, failure.details));
    }
  }

  #noteVersion({ catalogVersion, commitId }: Reply): void {
    if (catalogVersion > this.#seen.seenVersion) this.#seen = { seenVersion: catalogVersion, seenCommitId: commitId };
  }

  #settle(options: WriteOptions): [deadlineMs: number, signal?: AbortSignal] {
    checkNames(options, ["deadlineMs", "signal"]);
    return [options.deadlineMs ?? this.#connection.deadlineMs, options.signal ?? this.#signal];
  }
}
