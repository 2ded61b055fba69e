// One call at a time, beside asking PostgreSQL. See scripts/test-clients.
//
// The catalogs "default" and "attached", and the table `plain`, hold the SHA-256 of each number
// below MEMBERS, in decimal.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";

import { Client } from "artifact-bloom";
import pg from "pg";
import { createClient } from "redis";

const MEMBERS = 300_000;
const ROUNDS = 5;
const MILLISECONDS = 1000;

/** Gives the absent ones among its digests. */
type Check = (digests: Buffer[]) => Promise<Buffer[]>;

/** Each with its absent digests, which are one in twenty. */
function batches(size: number): [Buffer[], Buffer[]][] {
  return Array.from({ length: 100_000 / size }, () => {
    const numbers = Array.from({ length: size }, () => Math.floor((Math.random() * MEMBERS * 20) / 19));
    const digests = numbers.map((number) => createHash("sha256").update(`${number}`).digest());
    return [digests, digests.filter((_, i) => numbers[i] >= MEMBERS)];
  });
}

async function millisecondsACall(check: Check, work: [Buffer[], Buffer[]][]): Promise<number> {
  const began = performance.now();
  let count = 0;
  for (; performance.now() < began + MILLISECONDS; ++count) {
    const [digests, absent] = work[count % work.length];
    const answer = await check(digests);
    assert(answer.length === absent.length && answer.every((digest, i) => digest === absent[i]));
  }
  return (performance.now() - began) / count;
}

const [address, databaseUrl, url] = process.argv.slice(2);
const client = new Client(address);
const attached = new Client(address, { catalog: "attached" });
const redis = await createClient({ url }).connect();
// This driver takes the database's name only from the path.
const database = new URL(databaseUrl);
database.pathname = database.searchParams.get("dbname") ?? database.pathname;
const postgres = new pg.Client({ connectionString: database.href });
await postgres.connect();

async function askPostgres(digests: Buffer[]): Promise<Buffer[]> {
  if (digests.length === 1) {
    const { rowCount } = await postgres.query({ name: "one", text: "SELECT FROM plain WHERE digest = $1", values: digests });
    return rowCount === 0 ? digests : [];
  }
  const text = "SELECT digest FROM plain WHERE digest = ANY ($1)";
  const { rows } = await postgres.query<{ digest: Buffer }>({ name: "many", text, values: [digests] });
  const found = new Set(rows.map((row) => row.digest.toString("latin1")));
  return digests.filter((digest) => !found.has(digest.toString("latin1")));
}

async function askByRedis(digests: Buffer[]): Promise<Buffer[]> {
  const flags = await redis.smIsMember("default", digests);
  return digests.filter((_, i) => !flags[i]);
}

await client.lease(async (lease) => {
  const ways: [string, Check][] = [
    ["PostgreSQL", askPostgres],
    ["under a lease", (digests) => lease.missing(digests)],
    ["`latest`", (digests) => client.missing(digests)],
    ["`latest`, attached", (digests) => attached.missing(digests)],
    ["`latest`, by node-redis", askByRedis],
  ];
  for (const size of [1, 200]) {
    const work = batches(size);
    const times: number[][] = ways.map(() => []);
    for (let round = 0; round < ROUNDS; ++round) {
      for (const [i, [, check]] of ways.entries()) times[i].push(await millisecondsACall(check, work));
    }
    const medians = times.map((own) => own.sort((a, b) => a - b)[ROUNDS >> 1]);
    for (const [i, [name]] of ways.entries()) {
      console.log(`| Node | ${size} | ${name} | ${medians[i].toFixed(3)} | ${(medians[0] / medians[i]).toFixed(2)} |`);
    }
  }
});
await Promise.all([postgres.end(), redis.close()]);
