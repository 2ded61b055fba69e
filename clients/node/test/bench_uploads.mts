// Puts and deletes to a slow bucket, one at a time and 32 at a time. See scripts/test-clients.

import { createHash } from "node:crypto";
import { request } from "node:http";

import { Client } from "artifact-bloom";

const [address, bucket] = process.argv.slice(2);
const client = new Client(address);

function send(digest: string): Promise<unknown> {
  return new Promise((resolve, reject) => {
    request(`http://${bucket}/${digest}`, { method: "POST", agent: false }, (reply) => reply.resume().on("end", resolve))
      .on("error", reject)
      .end();
  });
}

/** Blobs a second, for puts and for deletes. */
async function rates(concurrency: number): Promise<number[]> {
  const digests = Array.from({ length: 50 * concurrency }, (_, i) => createHash("sha256").update(`node:${concurrency}:${i}`).digest("hex"));
  const began = performance.now();
  await client.lease((lease) => lease.upload(digests, send, { concurrency }));
  const uploaded = performance.now();
  const { deleted } = await client.collect(() => [], send, { force: true, graceMs: 0, concurrency });
  return [(1000 * digests.length) / (uploaded - began), (1000 * deleted) / (performance.now() - uploaded)];
}

const alone = await rates(1);
const together = await rates(32);
const cells = alone.map((one, i) => `${one.toFixed(0)} | ${together[i].toFixed(0)} | ${(together[i] / one).toFixed(1)}`);
console.log(`| Node | ${cells.join(" | ")} |`);
client.close();
