export { Client } from "./client.js";
export { ArtifactBloomError } from "./types.js";
export type { ClientOptions, Consistency, Digest, ReadOptions, Tls, WriteOptions, Written } from "./types.js";
