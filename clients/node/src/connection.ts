import { randomBytes } from "node:crypto";
import { hostname } from "node:os";

import * as grpc from "@grpc/grpc-js";
import { loadSync, type MethodDefinition, type ServiceDefinition } from "@grpc/proto-loader";

import type { RetryBudget } from "./retry-budget.js";
import { ArtifactBloomError, type ClientOptions, type ErrorCode, type Tls } from "./types.js";

/** The fields that most replies have. */
export interface Reply {
  catalogVersion: number;
  commitId: Buffer;
}

// Without `defaults`, a false or a 0 would be undefined.
const definitions = loadSync(
  ["catalog", "lease", "collection"].map((name) => `artifact_bloom/v1/${name}.proto`),
  { includeDirs: [__dirname], defaults: true, longs: Number, enums: String },
);

// The services have no method name in common.
const methods = new Map(
  ["Existence", "Catalog", "Lease", "Collection"].flatMap((service) =>
    Object.entries(definitions[`artifact_bloom.v1.${service}Service`] as ServiceDefinition),
  ),
);

function methodOf(name: string): MethodDefinition<object, object> {
  const method = methods.get(name);
  if (method === undefined) throw new Error(`the package's protos lack ${name}`);
  return method;
}

// A server that shuts down cancels the calls that it has not begun.
const MAY_PASS: ErrorCode[] = ["UNAVAILABLE", "RESOURCE_EXHAUSTED", "CANCELLED"];

export function newId(): Buffer {
  return randomBytes(16);
}

/** Tells an operator whose lease or collection it is. */
export function thisProcess(): string {
  return `process ${process.pid} on ${hostname().slice(0, 40)}`;
}

function credentialsFor(tls: Tls | boolean): grpc.ChannelCredentials {
  if (tls === false) return grpc.credentials.createInsecure();
  const { authority, key, certificate } = tls === true ? {} : tls;
  const bytes = (pem?: string | Uint8Array) => (pem === undefined ? null : Buffer.from(pem));
  return grpc.credentials.createSsl(bytes(authority), bytes(key), bytes(certificate));
}

function errorOf(failure: Partial<grpc.ServiceError> | null): ArtifactBloomError {
  const code = grpc.status[failure?.code ?? grpc.status.INTERNAL] as ErrorCode;
  if (code === "UNIMPLEMENTED") {
    return new ArtifactBloomError(code, "the server does not have this call; upgrade it to this client's release");
  }
  return new ArtifactBloomError(code, failure?.details ?? "there was no reply");
}

/** The channel to a server, and the retries of calls on it. */
export class Connection {
  readonly catalog: string;
  /** The client's own, for calls that have none. */
  readonly deadlineMs: number;
  readonly #client: grpc.Client;
  readonly #metadata = new grpc.Metadata();
  #isClosed = false;

  constructor(address: string, options: ClientOptions) {
    const { tls = false, insecure = false } = options;
    const token = options.token?.trim() ?? "";
    const isLocal = /^(unix:.*|(localhost|127(\.\d+){3}|\[::1\]):\d+)$/.test(address);
    if (!/^[!-~]*$/.test(token)) throw new TypeError("a token must be printable ASCII, without spaces");
    if (token !== "" && tls === false && !isLocal && !insecure) {
      throw new TypeError("the token would cross the network in clear; pass tls or insecure");
    }
    if (token !== "") this.#metadata.set("authorization", `Bearer ${token}`);
    this.catalog = options.catalog ?? "default";
    this.deadlineMs = options.deadlineMs ?? 30_000;
    this.#client = new grpc.Client(address, credentialsFor(tls), {
      "grpc.enable_http_proxy": isLocal ? 0 : 1,
      // Neither is used, and each costs time in every call.
      "grpc.enable_channelz": 0,
      "grpc.enable_retries": 0,
      "grpc.initial_reconnect_backoff_ms": 100,
      "grpc.max_reconnect_backoff_ms": 1000,
      // During a call, a connection that answers no ping is replaced.
      "grpc.keepalive_time_ms": 5000,
      "grpc.keepalive_timeout_ms": 10_000,
    });
  }

  /** For a call that is safe to repeat. A list of requests is a stream. */
  async call<Result>(method: string, request: object | object[], budget: RetryBudget): Promise<Result> {
    for (;;) {
      budget.signal?.throwIfAborted();
      const outcome = await this.#attempt(methodOf(method), request, budget);
      if (!(outcome instanceof ArtifactBloomError)) return outcome as Result;
      await this.pauseAfter(outcome, budget);
    }
  }

  /** One attempt at a call whose reply is a stream. */
  async *stream<Message>(method: string, request: object, signal?: AbortSignal): AsyncGenerator<Message> {
    signal?.throwIfAborted();
    const { path, requestSerialize, responseDeserialize } = methodOf(method);
    const stream = this.#client.makeServerStreamRequest(path, requestSerialize, responseDeserialize, request, this.#metadata);
    const cancel = () => stream.cancel();
    // Cancelling raises an error on the stream, when nobody may be reading it any more.
    stream.on("error", () => {});
    signal?.addEventListener("abort", cancel);
    try {
      yield* stream as AsyncIterable<Message>;
    } catch (failure) {
      throw errorOf(failure as grpc.ServiceError);
    } finally {
      signal?.removeEventListener("abort", cancel);
      cancel();
    }
  }

  /** Throws the failure, unless another attempt may help. */
  async pauseAfter(failure: ArtifactBloomError, budget: RetryBudget): Promise<void> {
    budget.signal?.throwIfAborted();
    if (this.#isClosed || !MAY_PASS.includes(failure.code) || !(await budget.pause())) throw failure;
  }

  close(): void {
    this.#isClosed = true;
    this.#client.close();
  }

  #attempt(method: MethodDefinition<object, object>, request: object | object[], { deadline, signal }: RetryBudget): Promise<object> {
    const { path, requestSerialize, responseDeserialize } = method;
    return new Promise((resolve) => {
      const cancel = () => call.cancel();
      const finish = (error: grpc.ServiceError | null, reply?: object) => {
        signal?.removeEventListener("abort", cancel);
        resolve(reply ?? errorOf(error));
      };
      const sendAll = (messages: object[]) => {
        const stream = this.#client.makeClientStreamRequest(path, requestSerialize, responseDeserialize, this.#metadata, { deadline }, finish);
        for (const message of messages) stream.write(message);
        return stream.end();
      };
      const call = Array.isArray(request)
        ? sendAll(request as object[])
        : this.#client.makeUnaryRequest(path, requestSerialize, responseDeserialize, request, this.#metadata, { deadline }, finish);
      signal?.addEventListener("abort", cancel);
    });
  }
}
