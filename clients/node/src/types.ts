/** A digest of the catalog's algorithm: hex digits, perhaps after a label such as "sha256:", or raw bytes. */
export type Digest = string | Uint8Array | ArrayBuffer;

/** Any number of digests, which may arrive over time. */
export type Digests = Iterable<Digest> | AsyncIterable<Digest>;

/** Makes a new listing each time that it is called. It must throw rather than end early. */
export type Listing = () => Digests | Promise<Digests>;

/** With a commit id, in hex, the version must be of that history. */
export type Consistency =
  | "latest"
  | "cached"
  | { at: number; commitId?: string }
  | { atLeast: number; commitId?: string };

/** The contents of PEM files. Without an authority, the system's are trusted. */
export interface Tls {
  authority?: string | Uint8Array;
  certificate?: string | Uint8Array;
  key?: string | Uint8Array;
}

export interface Abortable {
  /** Ends the call, which then rejects with the signal's reason. A write may have committed. */
  signal?: AbortSignal;
}

export interface WriteOptions extends Abortable {
  /** For the whole call, with its retries. It may be Infinity. Default: 30,000. */
  deadlineMs?: number;
}

export interface ReadOptions extends WriteOptions {
  /** Default: "latest". */
  consistency?: Consistency;
}

export interface UpdateOptions extends WriteOptions {
  /** Makes a large write many small versions, so that other writers get their turn. */
  inParts?: boolean;
}

export interface ReplaceOptions extends WriteOptions {
  /** Allows an empty listing, and the removal of more than half of the catalog. */
  force?: boolean;
}

export interface ExportOptions extends Abortable {
  consistency?: Consistency;
}

export interface WatchOptions extends Abortable {
  /** In hex. If set, the version to watch from must be of that history. */
  commitId?: string;
  /** If false, it ends at the head. Default: true. */
  follow?: boolean;
}

export interface LeaseOptions extends Abortable {
  /** If this process dies, the lease ends after so long. Default: 60,000. */
  ttlMs?: number;
  /** Tells an operator whose lease it is. By default it names this process. */
  holder?: string;
}

export interface UploadOptions extends WriteOptions {
  /** How many puts may run at once. Default: 1. */
  concurrency?: number;
}

export interface CollectOptions extends Abortable {
  /** Every blob in the store. Blobs that were never added then go too, and missing ones are noticed. */
  stored?: Listing;
  /** How long a retired blob stays. With 0, this run waits for the open leases. Default: 24 hours. */
  graceMs?: number;
  /** Changes nothing, and gives the digests that a real run would retire or delete. */
  dryRun?: boolean;
  /** The percentage of the blobs that may be garbage, or missing. Default: 50. */
  maxRemoval?: number;
  /** Allows any percentage, and an empty listing of references. */
  force?: boolean;
  /** Your word that no delete of an earlier run can still be running. */
  takeOver?: boolean;
  /** How many deletes may run at once. Default: 1. */
  concurrency?: number;
  /** Without a grace, for open leases. What they hold up is left to the next run. Default: Infinity. */
  maxWaitMs?: number;
  /** For the whole run, up to a week. Default: 12 hours. */
  maxLifeMs?: number;
  /** For one delete. Default: 5 minutes. */
  deleteTimeoutMs?: number;
  /** If this process dies, the next collector waits one and a half times this. Default: 20,000. */
  ttlMs?: number;
}

export interface ClientOptions extends Omit<ReadOptions, "signal"> {
  catalog?: string;
  token?: string;
  tls?: Tls | boolean;
  /** Lets the token go to another machine without TLS. */
  insecure?: boolean;
}

/** The catalog after a write, and how many digests the write changed. */
export interface Written {
  version: number;
  commitId: string;
  added: number;
  removed: number;
}

/** One whole version of a catalog. Each digest is in hex. */
export interface Change {
  version: number;
  commitId: string;
  added: string[];
  removed: string[];
}

/** What a collection did, or what a dry run would do. */
export interface Collected {
  /** The digests that it made absent and present again, and the blobs that it deleted. */
  retired: number;
  revived: number;
  deleted: number;
  /** The digests that are referenced, and whose blobs are gone. */
  lost: number;
  /** The digests that it made absent, since the store lacks their blobs. */
  missing: number;
  /** From a dry run: what would be retired or deleted, in hex, and why a run would be refused, or "". */
  garbage?: string[];
  warning?: string;
}

/** The name of a gRPC status. */
export type ErrorCode =
  | "ABORTED"
  | "ALREADY_EXISTS"
  | "CANCELLED"
  | "DATA_LOSS"
  | "DEADLINE_EXCEEDED"
  | "FAILED_PRECONDITION"
  | "INTERNAL"
  | "INVALID_ARGUMENT"
  | "NOT_FOUND"
  | "OUT_OF_RANGE"
  | "PERMISSION_DENIED"
  | "RESOURCE_EXHAUSTED"
  | "UNAUTHENTICATED"
  | "UNAVAILABLE"
  | "UNIMPLEMENTED"
  | "UNKNOWN";

/** A call failed, so its answer is unknown. */
export class ArtifactBloomError extends Error {
  override name = "ArtifactBloomError";

  constructor(
    readonly code: ErrorCode,
    readonly details: string,
  ) {
    super(`${details} (${code})`);
  }
}

/** The lease ended early, so blobs that were present may be gone. Do the upload again. */
export class LeaseLost extends ArtifactBloomError {
  override name = "LeaseLost";
}

/** A collection has ended, and found that blobs are gone which something refers to. */
export class BlobsLost extends ArtifactBloomError {
  override name = "BlobsLost";

  constructor(
    readonly collected: Collected,
    readonly digests: string[],
    algorithm = "sha256",
  ) {
    const named = digests.slice(0, 10).map((digest) => `${algorithm}:${digest}`);
    super("DATA_LOSS", `${String(collected.lost)} blobs are referenced and not stored (${named.join(", ")}); upload them again`);
  }
}
