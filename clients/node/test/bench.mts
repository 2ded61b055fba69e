// Single `latest` checks, 1,000 in flight: the package beside the bare stub. See scripts/test-clients.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { promisify } from "node:util";

import grpc from "@grpc/grpc-js";
import loader from "@grpc/proto-loader";
import { Client } from "artifact-bloom";

const ROUNDS = 3;
const MILLISECONDS = 3000;
// The even ones are present.
const digests = Array.from({ length: 1000 }, (_, i) => createHash("sha256").update(`${i}`).digest());

async function rateOf(exists: (digest: Buffer) => Promise<boolean>): Promise<number> {
  const began = Date.now();
  let count = 0;
  const ask = async (digest: Buffer, i: number) => {
    for (; Date.now() < began + MILLISECONDS; ++count) assert.equal(await exists(digest), i % 2 === 0);
  };
  await Promise.all(digests.map(ask));
  return (1000 * count) / (Date.now() - began);
}

const address = process.argv[2];
const client = new Client(address);
await client.add(digests.filter((_, i) => i % 2 === 0));

const proto = new URL("node_modules/artifact-bloom/dist/artifact_bloom/v1/existence.proto", import.meta.url);
const service = loader.loadSync(proto.pathname, { defaults: true })["artifact_bloom.v1.ExistenceService"];
const Stub = grpc.makeClientConstructor(service as grpc.ServiceDefinition, "ExistenceService");
const stub = new Stub(address, grpc.credentials.createInsecure());
const call = promisify(stub.Exists.bind(stub));

const ours = [];
const bare = [];
for (let round = 0; round < ROUNDS; ++round) {
  ours.push(await rateOf((digest) => client.exists(digest)));
  bare.push(await rateOf(async (digest) => (await call({ digest, consistency: { latest: true } })).exists));
}
const [fast, slow] = [ours, bare].map((rates) => Math.round(rates.sort((a, b) => a - b)[ROUNDS >> 1]));
console.log(`| Node | ${fast.toLocaleString("en")} | ${slow.toLocaleString("en")} | ${(fast / slow).toFixed(1)} |`);
