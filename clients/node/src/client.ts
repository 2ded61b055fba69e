import { checkConcurrency, checkNames, checkTime, checkVersion, commitIdBytes, wireConsistency } from "./arguments.js";
import { CollectorRun } from "./collector.js";
import { Connection, newId, type Reply } from "./connection.js";
import { countOf, listOf, pack, packedParts, packOne, piecesOf, type Packed } from "./digests.js";
import { Lease } from "./lease.js";
import { RetryBudget } from "./retry-budget.js";
import { read } from "./reads.js";
import { Export, watch } from "./streams.js";
import type * as types from "./types.js";

const WRITE_OPTIONS = ["deadlineMs", "signal"];
const COLLECT_TIMES = ["graceMs", "maxWaitMs", "maxLifeMs", "deleteTimeoutMs", "ttlMs"] as const;
const COLLECT_OPTIONS = ["stored", "dryRun", "maxRemoval", "force", "takeOver", "concurrency", "signal", ...COLLECT_TIMES];
/** A longer ttl would only keep the next collector out for longer. */
const LONGEST_COLLECTOR_TTL_MS = 300_000;

interface Batch {
  digests: Buffer[];
  answers: Promise<boolean[]>;
}

/** Rejects when the signal is aborted, and leaves the work to its other callers. */
function unlessAborted<Result>(work: Promise<Result>, signal: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason as Error);
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

function checkTtl(ttlMs: number): number {
  if (checkTime("ttlMs", ttlMs) <= 0) throw new TypeError("ttlMs must be positive");
  return ttlMs;
}

/** A client of one catalog. An error always rejects, and is never an answer. */
export class Client {
  readonly #connection: Connection;
  readonly #consistency: types.Consistency;
  readonly #gathering = new Map<string, Batch>();

  constructor(address = "127.0.0.1:50051", options: types.ClientOptions = {}) {
    checkNames(options, ["consistency", "deadlineMs", "catalog", "token", "tls", "insecure"]);
    this.#consistency = options.consistency ?? "latest";
    this.#connection = new Connection(address, options);
  }

  /** Calls in one turn of the event loop share a read, which begins after each of them did. */
  async exists(digest: types.Digest, options: types.ReadOptions = {}): Promise<boolean> {
    const wanted = packOne(digest);
    const { consistency, deadlineMs } = this.#settle(options);
    const { signal } = options;
    signal?.throwIfAborted();
    const kind = `${deadlineMs} ${wanted.digestSize} ${wanted.algorithm} ${JSON.stringify(consistency)}`;
    let batch = this.#gathering.get(kind);
    if (batch === undefined) {
      const digests: Buffer[] = [];
      const answers = new Promise((resolve) => setImmediate(resolve)).then(() => {
        // From here on, a call joins the next batch.
        this.#gathering.delete(kind);
        return read(this.#connection, { ...wanted, packed: Buffer.concat(digests) }, consistency, new RetryBudget(deadlineMs));
      });
      this.#gathering.set(kind, (batch = { digests, answers }));
    }
    const index = batch.digests.push(wanted.packed) - 1;
    return (await (signal === undefined ? batch.answers : unlessAborted(batch.answers, signal)))[index] === true;
  }

  /** Those that are absent, as they were given and in order, all at one version. */
  async missing<Given extends types.Digest>(digests: Iterable<Given>, options: types.ReadOptions = {}): Promise<Given[]> {
    const given = listOf(digests);
    const { consistency, deadlineMs } = this.#settle(options);
    const answers = await read(this.#connection, pack(given), consistency, new RetryBudget(deadlineMs, options.signal));
    return given.filter((_, i) => !answers[i]);
  }

  /** Makes one version, or none if nothing changes. With a collector, use `lease` instead. */
  add(digests: Iterable<types.Digest>, options: types.UpdateOptions = {}): Promise<types.Written> {
    return this.#update("add", digests, options);
  }

  /** Makes one version, or none if nothing changes. */
  remove(digests: Iterable<types.Digest>, options: types.UpdateOptions = {}): Promise<types.Written> {
    return this.#update("remove", digests, options);
  }

  /**
   * Makes the catalog equal to the digests, apart from what is written after this call began. So
   * give a generator or a function, whose listing begins only then.
   */
  async replace(digests: types.Digests | types.Listing, options: types.ReplaceOptions = {}): Promise<types.Written> {
    checkNames(options, [...WRITE_OPTIONS, "force"]);
    const { catalog } = this.#connection;
    const base = await this.#connection.call<Reply & { repeatCount: number }>("GetBase", { catalog }, this.#forWrite(options));
    const parts = [];
    for await (const part of packedParts(typeof digests === "function" ? await digests() : digests)) parts.push(part);
    const header = {
      mode: "IMPORT_MODE_REPLACE",
      force: options.force === true,
      baseVersion: base.catalogVersion,
      baseCommitId: base.commitId,
      baseRepeatCount: base.repeatCount,
    };
    return this.#import(header, parts, options);
  }

  /** The digests of one version, in flat memory. */
  export(options: types.ExportOptions = {}): Export {
    checkNames(options, ["consistency", "signal"]);
    return new Export(this.#connection, wireConsistency(options.consistency ?? this.#consistency), options.signal);
  }

  /** Every version after `since`, once and in order. */
  watch(since: number, options: types.WatchOptions = {}): AsyncGenerator<types.Change> {
    checkNames(options, ["commitId", "follow", "signal"]);
    const request = {
      catalog: this.#connection.catalog,
      sinceVersion: checkVersion(since),
      sinceCommitId: commitIdBytes(options.commitId),
      stopAtHead: options.follow === false,
    };
    return watch(this.#connection, request, options.signal);
  }

  /**
   * Runs `work` under a lease that renews itself, and returns its result. Write the manifest inside
   * `work`. The upload is safe only if this resolves; it rejects with LeaseLost if the lease ended early.
   * It also rejects if an upload is still running when `work` ends, or has failed and was not repeated.
   */
  async lease<Result>(work: (lease: Lease) => Result | Promise<Result>, options: types.LeaseOptions = {}): Promise<Result> {
    checkNames(options, ["ttlMs", "holder", "signal"]);
    if (typeof work !== "function") throw new TypeError("give a function to run under the lease");
    return Lease.hold(this.#connection, work, checkTtl(options.ttlMs ?? 60_000), options);
  }

  /**
   * Makes unreferenced digests absent, and deletes the blobs of those that have been so for the grace.
   * So run it on a schedule. If a referenced blob is gone, it rejects with BlobsLost at its end.
   *
   * The listings may be called several times. `remove` gets a digest in hex, and must succeed for a blob
   * that is gone already. Its result is checked as that of a put is. If it fails, that digest stays
   * claimed, the others are deleted, and this rejects with the first such error at the end.
   */
  async collect(
    referenced: types.Listing,
    remove: (digest: string) => unknown,
    options: types.CollectOptions = {},
  ): Promise<types.Collected> {
    checkNames(options, COLLECT_OPTIONS);
    if ([referenced, remove, options.stored ?? referenced].some((given) => typeof given !== "function")) {
      throw new TypeError("give functions that list and delete, since each listing must be new");
    }
    for (const name of COLLECT_TIMES) checkTime(name, options[name] === undefined ? 0 : options[name]);
    return new CollectorRun(this.#connection, referenced, remove, {
      ...options,
      ttlMs: Math.min(checkTtl(options.ttlMs ?? 20_000), LONGEST_COLLECTOR_TTL_MS),
      concurrency: checkConcurrency(options.concurrency),
      deleteTimeoutMs: options.deleteTimeoutMs ?? 300_000,
    }).collect();
  }

  close(): void {
    this.#connection.close();
  }

  #settle(options: types.ReadOptions) {
    checkNames(options, [...WRITE_OPTIONS, "consistency"]);
    return {
      consistency: wireConsistency(options.consistency ?? this.#consistency),
      deadlineMs: options.deadlineMs ?? this.#connection.deadlineMs,
    };
  }

  #forWrite({ deadlineMs, signal }: types.WriteOptions): RetryBudget {
    return RetryBudget.forWrite(deadlineMs ?? this.#connection.deadlineMs, signal);
  }

  async #update(verb: "add" | "remove", digests: Iterable<types.Digest>, options: types.UpdateOptions): Promise<types.Written> {
    checkNames(options, [...WRITE_OPTIONS, "inParts"]);
    const parts = piecesOf(pack(listOf(digests)));
    const inParts = options.inParts === true;
    if (inParts || parts.length > 1) return this.#import({ mode: `IMPORT_MODE_${verb.toUpperCase()}`, inParts }, parts, options);
    return this.#write("Update", { catalog: this.#connection.catalog, writeId: newId(), [verb]: parts[0] }, options);
  }

  #import(header: object, parts: Packed[], options: types.WriteOptions): Promise<types.Written> {
    const messages = [
      { header: { ...header, catalog: this.#connection.catalog, writeId: newId() } },
      ...parts.map((digests) => ({ digests })),
      { commit: { digestCount: parts.reduce((count, part) => count + countOf(part), 0) } },
    ];
    return this.#write("Import", messages, options);
  }

  async #write(method: string, request: object, options: types.WriteOptions): Promise<types.Written> {
    type Counts = Pick<types.Written, "added" | "removed">;
    const reply = await this.#connection.call<Reply & Counts>(method, request, this.#forWrite(options));
    const { catalogVersion: version, added, removed } = reply;
    return { version, commitId: reply.commitId.toString("hex"), added, removed };
  }
}
