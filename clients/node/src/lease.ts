// An uploader's side of a lease. lease.proto describes the calls.

import { checkNames } from "./arguments.js";
import { newId, thisProcess, type Connection, type Reply } from "./connection.js";
import { listOf, pack, piecesOf, raw, unpackAsHex } from "./digests.js";
import { RetryBudget, repeat } from "./retry-budget.js";
import { ask } from "./reads.js";
import { ArtifactBloomError, LeaseLost, type Digest, type WriteOptions } from "./types.js";

/** How many blobs are put before their digests are added. */
const UPLOAD_BATCH = 500;
/** The longest wait to close a lease whose work has failed. */
const HURRIED_CLOSE_MS = 2000;

interface Added extends Reply {
  putAgain: { packed: Buffer };
  claimed: { packed: Buffer };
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
  #stamp = 0;
  #loss?: LeaseLost;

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
    signal?: AbortSignal,
  ): Promise<Result> {
    const lease = new Lease(connection, signal);
    await lease.#open(ttlMs);
    const stopRenewing = repeat(() => lease.#renew(ttlMs / 3), ttlMs / 3);
    try {
      const result = await work(lease);
      await lease.#underLease(() => lease.#close(new RetryBudget(connection.deadlineMs, signal)));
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
   * Calls `put` for each missing digest, one at a time, adds them, and returns them. `put` is called
   * again if a collector may have deleted the blob meanwhile. The deadline is for each call to the
   * server, and for each wait for a collector.
   */
  async upload<Given extends Digest>(
    digests: Iterable<Given>,
    put: (digest: Given) => unknown,
    options: WriteOptions = {},
  ): Promise<Given[]> {
    const given = new Map<string, Given>();
    for (const digest of await this.missing(digests, options)) {
      const hex = raw(digest).toString("hex");
      if (!given.has(hex)) given.set(hex, digest);
    }
    const all = [...given.keys()];
    for (let start = 0; start < all.length; start += UPLOAD_BATCH) {
      const batch = all.slice(start, start + UPLOAD_BATCH);
      await this.#uploadBatch(batch, (hex) => put(given.get(hex) as Given), ...this.#settle(options));
    }
    return [...given.values()];
  }

  async #uploadBatch(toPut: string[], put: (hex: string) => unknown, deadlineMs: number, signal?: AbortSignal) {
    // A digest that a collector is deleting is not put again until that has finished. Meanwhile it
    // is offered with the batch's first stamp, which is older than any of its puts.
    const firstStamp = this.#stamp;
    let claimed: string[] = [];
    let left = Infinity;
    let budget = new RetryBudget(deadlineMs, signal);
    for (;;) {
      const stamp = this.#stamp;
      for (const hex of toPut) {
        signal?.throwIfAborted();
        if (this.#loss !== undefined) throw this.#loss;
        await put(hex);
      }
      const replies: Added[] = [];
      if (toPut.length > 0) replies.push(await this.#add(toPut, stamp, RetryBudget.forWrite(deadlineMs, signal)));
      if (claimed.length > 0) replies.push(await this.#add(claimed, firstStamp, RetryBudget.forWrite(deadlineMs, signal)));
      toPut = replies.flatMap((reply) => unpackAsHex(reply.putAgain.packed));
      claimed = replies.flatMap((reply) => unpackAsHex(reply.claimed.packed));
      if (toPut.length + claimed.length === 0) return;
      if (toPut.length + claimed.length < left) {
        left = toPut.length + claimed.length;
        budget = new RetryBudget(deadlineMs, signal);
      }
      if (await budget.pause()) continue;
      throw new ArtifactBloomError(
        "UNAVAILABLE",
        `a collector has not finished deleting sha256:${String(claimed[0] ?? toPut[0])}, so it cannot be added yet; ` +
          "if that collector has stopped, run it again",
      );
    }
  }

  async #open(ttlMs: number): Promise<void> {
    const reply = await this.#connection.call<Reply & { catalogIdentity: Buffer; stamp: number }>(
      "OpenLease",
      { ...this.#name, ttlSeconds: ttlMs / 1000, holder: thisProcess() },
      new RetryBudget(this.#connection.deadlineMs, this.#signal),
    );
    this.#identity = reply.catalogIdentity;
    this.#stamp = reply.stamp;
    this.#noteVersion(reply);
  }

  async #add(digests: string[], stamp: number, budget: RetryBudget): Promise<Added> {
    const request = { ...this.#name, ...this.#seen, digests: { packed: pack(digests) }, stamp, writeId: newId() };
    const reply = await this.#underLease(() => this.#connection.call<Added>("AddUnderLease", request, budget));
    this.#noteVersion(reply);
    this.#stamp = Math.max(this.#stamp, reply.stamp);
    return reply;
  }

  async #renew(deadlineMs: number): Promise<void> {
    const renew = () => this.#connection.call<{ stamp: number }>("RenewLease", this.#name, new RetryBudget(deadlineMs));
    const { stamp } = await this.#underLease(renew);
    this.#stamp = Math.max(this.#stamp, stamp);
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
