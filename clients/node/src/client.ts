import { checkNames, listOf, raw, wireConsistency, type WireConsistency } from "./arguments.js";
import { Connection } from "./connection.js";
import { ArtifactBloomError } from "./types.js";
import type { ClientOptions, Consistency, Digest, ReadOptions, WriteOptions, Written } from "./types.js";

/** The most digests in one message. */
const BATCH = 50_000;
const READ_OPTIONS = ["consistency", "deadlineMs"];

interface Reply {
  catalogVersion: number;
  commitId: Buffer;
}

interface Batch {
  digests: Buffer[];
  answers: Promise<boolean[]>;
}

/** At least one. */
function piecesOf(digests: Buffer[]): { packed: Buffer }[] {
  return Array.from({ length: Math.max(1, Math.ceil(digests.length / BATCH)) }, (_, i) => ({
    packed: Buffer.concat(digests.slice(i * BATCH, (i + 1) * BATCH)),
  }));
}

/** A client of one catalog. An error always rejects, and is never an answer. */
export class Client {
  readonly #connection: Connection;
  readonly #catalog: string;
  readonly #consistency: Consistency;
  readonly #deadlineMs: number;
  readonly #gathering = new Map<string, Batch>();

  constructor(address = "127.0.0.1:50051", options: ClientOptions = {}) {
    checkNames(options, [...READ_OPTIONS, "catalog", "token", "tls", "insecure"]);
    this.#catalog = options.catalog ?? "default";
    this.#consistency = options.consistency ?? "latest";
    this.#deadlineMs = options.deadlineMs ?? 30_000;
    this.#connection = new Connection(address, options);
  }

  /** Calls in one turn of the event loop share a read, which begins after each of them did. */
  async exists(digest: Digest, options: ReadOptions = {}): Promise<boolean> {
    const wanted = raw(digest);
    const { consistency, deadlineMs } = this.#settle(options);
    const kind = JSON.stringify([consistency, deadlineMs]);
    let batch = this.#gathering.get(kind);
    if (batch === undefined) {
      const digests: Buffer[] = [];
      const answers = new Promise((resolve) => setImmediate(resolve)).then(() => {
        // From here on, a call joins the next batch.
        this.#gathering.delete(kind);
        return this.#read(digests, consistency, deadlineMs);
      });
      this.#gathering.set(kind, (batch = { digests, answers }));
    }
    const index = batch.digests.push(wanted) - 1;
    return (await batch.answers)[index] === true;
  }

  /** Those that are absent, as they were given and in order, all at one version. */
  async missing<Given extends Digest>(digests: Iterable<Given>, options: ReadOptions = {}): Promise<Given[]> {
    const given = listOf(digests);
    const { consistency, deadlineMs } = this.#settle(options);
    const answers = await this.#read(given.map(raw), consistency, deadlineMs);
    return given.filter((_, i) => !answers[i]);
  }

  /** Makes one version, or none if nothing changes. */
  add(digests: Iterable<Digest>, options: WriteOptions = {}): Promise<Written> {
    return this.#write("add", digests, options);
  }

  /** Makes one version, or none if nothing changes. */
  remove(digests: Iterable<Digest>, options: WriteOptions = {}): Promise<Written> {
    return this.#write("remove", digests, options);
  }

  close(): void {
    this.#connection.close();
  }

  #settle(options: ReadOptions) {
    checkNames(options, READ_OPTIONS);
    return {
      consistency: wireConsistency(options.consistency ?? this.#consistency),
      deadlineMs: options.deadlineMs ?? this.#deadlineMs,
    };
  }

  async #read(digests: Buffer[], consistency: WireConsistency, deadlineMs: number): Promise<boolean[]> {
    const deadline = Date.now() + deadlineMs;
    // The later pieces name a version, which would otherwise skip this.
    const confirmStore = consistency.atVersion === undefined;
    let answers: boolean[] = [];
    for (const piece of piecesOf(digests)) {
      const request = { catalog: this.#catalog, digests: piece, consistency, confirmStore };
      const reply = (await this.#connection.call("batchExists", [request], deadline)) as Reply & {
        exists: boolean[];
      };
      if (reply.exists.length * 32 !== piece.packed.length) {
        throw new ArtifactBloomError("INTERNAL", "the server's answer has the wrong length");
      }
      answers = answers.concat(reply.exists);
      consistency = { atVersion: reply.catalogVersion, commitId: reply.commitId };
    }
    return answers;
  }

  async #write(verb: "add" | "remove", digests: Iterable<Digest>, options: WriteOptions): Promise<Written> {
    checkNames(options, ["deadlineMs"]);
    const all = listOf(digests).map(raw);
    const pieces = piecesOf(all);
    const catalog = this.#catalog;
    const deadline = Date.now() + (options.deadlineMs ?? this.#deadlineMs);
    const asImport = () => [
      { header: { catalog, mode: `IMPORT_MODE_${verb.toUpperCase()}` } },
      ...pieces.map((piece) => ({ digests: piece })),
      { commit: { digestCount: all.length } },
    ];
    const reply = (await (pieces.length === 1
      ? this.#connection.call("update", [{ catalog, [verb]: pieces[0] }], deadline)
      : this.#connection.call("import", asImport(), deadline))) as Reply & Pick<Written, "added" | "removed">;
    const { catalogVersion: version, added, removed } = reply;
    return { version, commitId: reply.commitId.toString("hex"), added, removed };
  }
}
