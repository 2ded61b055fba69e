import { setTimeout as sleep } from "node:timers/promises";

import * as grpc from "@grpc/grpc-js";
import { loadSync, type ServiceDefinition } from "@grpc/proto-loader";

import { ArtifactBloomError, type ClientOptions, type Tls } from "./types.js";

// Without `defaults`, a false or a 0 would be undefined.
const services = loadSync("artifact_bloom/v1/catalog.proto", {
  includeDirs: [__dirname],
  defaults: true,
  longs: Number,
});

function methodOf(service: string, name: string) {
  const method = (services[`artifact_bloom.v1.${service}`] as ServiceDefinition)[name];
  if (method === undefined) throw new Error(`the package's protos lack ${name}`);
  return method;
}

const methods = {
  batchExists: methodOf("ExistenceService", "BatchExists"),
  update: methodOf("CatalogService", "Update"),
  import: methodOf("CatalogService", "Import"),
};

function credentialsFor(tls: Tls | boolean): grpc.ChannelCredentials {
  if (tls === false) return grpc.credentials.createInsecure();
  const { authority, key, certificate } = tls === true ? {} : tls;
  const bytes = (pem?: string | Uint8Array) => (pem === undefined ? null : Buffer.from(pem));
  return grpc.credentials.createSsl(bytes(authority), bytes(key), bytes(certificate));
}

export class Connection {
  readonly #client: grpc.Client;
  readonly #metadata = new grpc.Metadata();

  constructor(address: string, options: ClientOptions) {
    const { tls = false, insecure = false } = options;
    const token = options.token?.trim() ?? "";
    const isLocal = /^(unix:.*|(localhost|127(\.\d+){3}|\[::1\]):\d+)$/.test(address);
    if (!/^[!-~]*$/.test(token)) throw new TypeError("a token must be printable ASCII, without spaces");
    if (token !== "" && tls === false && !isLocal && !insecure) {
      throw new TypeError("the token would cross the network in clear; pass tls or insecure");
    }
    if (token !== "") this.#metadata.set("authorization", `Bearer ${token}`);
    this.#client = new grpc.Client(address, credentialsFor(tls), {
      "grpc.enable_http_proxy": isLocal ? 0 : 1,
      "grpc.initial_reconnect_backoff_ms": 100,
      "grpc.max_reconnect_backoff_ms": 1000,
    });
  }

  /** Tries until the time `deadline`, for as long as that may help. Every call is safe to repeat. */
  async call(method: keyof typeof methods, messages: object[], deadline: number): Promise<object> {
    for (let longest = 40; ; longest = Math.min(2 * longest, 1000)) {
      const outcome = await this.#attempt(method, messages, deadline);
      if (!(outcome instanceof ArtifactBloomError)) return outcome;
      const pause = (longest * (1 + Math.random())) / 2;
      const mayPass = outcome.code === "UNAVAILABLE" || outcome.code === "RESOURCE_EXHAUSTED";
      if (!mayPass || Date.now() + 2 * pause >= deadline) throw outcome;
      await sleep(pause);
    }
  }

  close(): void {
    this.#client.close();
  }

  // On the wire, a unary call is a stream of one message.
  #attempt(method: keyof typeof methods, messages: object[], deadline: number): Promise<object> {
    const { path, requestSerialize, responseDeserialize } = methods[method];
    return new Promise((resolve) => {
      const stream = this.#client.makeClientStreamRequest(
        path,
        requestSerialize,
        responseDeserialize,
        this.#metadata,
        { deadline },
        (error, reply) => {
          const code = grpc.status[error?.code ?? grpc.status.INTERNAL];
          resolve(reply ?? new ArtifactBloomError(code, error?.details ?? "there was no reply"));
        },
      );
      for (const message of messages) stream.write(message);
      stream.end();
    });
  }
}
