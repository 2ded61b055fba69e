/** 64 hex digits with an optional "sha256:", or 32 raw bytes. */
export type Digest = string | Uint8Array;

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

export interface WriteOptions {
  /** For the whole call, with its retries. Default: 30,000. */
  deadlineMs?: number;
}

export interface ReadOptions extends WriteOptions {
  /** Default: "latest". */
  consistency?: Consistency;
}

export interface ClientOptions extends ReadOptions {
  catalog?: string;
  token?: string;
  tls?: Tls | boolean;
  /** Lets the token go to another machine without TLS. */
  insecure?: boolean;
}

/** The catalog after a write. The counts leave out what an attempt that seemed to fail did. */
export interface Written {
  version: number;
  commitId: string;
  added: number;
  removed: number;
}

/** A call failed, so its answer is unknown. */
export class ArtifactBloomError extends Error {
  override name = "ArtifactBloomError";

  /** `code` names the gRPC status, as in "NOT_FOUND". */
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(`${message} (${code})`);
  }
}
