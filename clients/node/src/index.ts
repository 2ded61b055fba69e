export { Client } from "./client.js";
export type { Lease } from "./lease.js";
export type { Export } from "./streams.js";
export { ArtifactBloomError, BlobsLost, LeaseLost } from "./types.js";
export type {
  Abortable,
  Change,
  ClientOptions,
  Collected,
  CollectOptions,
  Consistency,
  Digest,
  Digests,
  ErrorCode,
  ExportOptions,
  LeaseOptions,
  Listing,
  ReadOptions,
  ReplaceOptions,
  Tls,
  UpdateOptions,
  UploadOptions,
  WatchOptions,
  WriteOptions,
  Written,
} from "./types.js";
