// Runs against the servers that tests/clients/clients_test.cc starts, and names in variables.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { Client, type ClientOptions } from "artifact-bloom";

const pem = (name: string) => readFileSync(`${process.env.PEMS}/${name}`);
const tls = { authority: pem("ca.pem"), certificate: pem("client.pem"), key: pem("client.key") };

function connect(options: ClientOptions = {}, address = process.env.SERVER): Client {
  return new Client(address, { token: "writer", tls, ...options });
}

function samples(prefix: string, count: number): string[] {
  return Array.from({ length: count }, (_, i) => createHash("sha256").update(`${prefix}:${i}`).digest("hex"));
}

test("reads and writes in every spelling and consistency", async () => {
  const client = connect();
  const [a, b] = samples("spelling", 2);
  assert.equal(await client.exists(a), false);
  const added = await client.add([`sha256:${a.toUpperCase()}`]);
  assert.deepEqual([added.added, added.removed], [1, 0]);
  assert.equal(await client.exists(Buffer.from(a, "hex"), { consistency: "cached" }), true);
  assert.deepEqual(await client.missing(new Set([b, a])), [b]);
  assert.deepEqual(await client.missing([]), []);
  const removed = await client.remove([a, b]);
  assert.deepEqual([removed.removed, removed.version], [1, added.version + 1]);
  assert.deepEqual(
    await Promise.all([
      client.exists(a, { consistency: { at: added.version, commitId: added.commitId } }),
      client.exists(a, { consistency: { atLeast: removed.version } }),
    ]),
    [true, false],
  );
  const other = connect({ catalog: "other" });
  assert.equal(await other.exists(samples("other", 1)[0]), true);
  assert.equal(await other.exists(samples("other", 1)[0], { consistency: { at: 0 } }), false);
});

test("long inputs are written and read at one version", async () => {
  const client = connect();
  const digests = samples("long", 120_000);
  const before = await client.add([]);
  assert.equal((await client.add(digests.slice(1, -1))).version, before.version + 1);
  const ends = [digests[0], digests[119_999]];
  let isDone = false;
  const toggling = (async () => {
    while (!isDone) await client.add(ends).then(() => client.remove(ends));
  })();
  const found = [];
  for (let i = 0; i < 5; ++i) found.push(await client.missing(digests));
  isDone = true;
  await toggling;
  for (const missing of found) assert.deepEqual(missing, missing.length === 0 ? [] : ends);
});

test("a merged check sees the write before it", async () => {
  const client = connect();
  const toggle = async (digest: string) => {
    for (let i = 0; i < 10; ++i) {
      await client.add([digest]);
      assert.equal(await client.exists(digest), true);
      await client.remove([digest]);
      assert.equal(await client.exists(digest), false);
    }
  };
  await Promise.all(samples("toggled", 30).map(toggle));
});

test("a bad digest fails alone", async () => {
  const client = connect({ catalog: "merged" });
  const outcomes = await Promise.allSettled(["abc", ...samples("merged", 1000)].map((one) => client.exists(one)));
  assert.equal(outcomes[0].status, "rejected");
  assert.deepEqual(outcomes.slice(1), Array(1000).fill({ status: "fulfilled", value: false }));
});

test("an error is never an answer", async () => {
  const [digest] = samples("error", 1);
  for (const [code, client] of Object.entries({
    NOT_FOUND: connect({ catalog: "nothing" }),
    UNAUTHENTICATED: connect({ token: "" }),
    FAILED_PRECONDITION: connect({ consistency: { at: 1e9 } }),
    UNAVAILABLE: connect({ deadlineMs: 1000 }, process.env.CLOSED),
    DEADLINE_EXCEEDED: connect({ deadlineMs: 200 }, process.env.SILENT),
  })) {
    await assert.rejects(client.exists(digest), { code });
    await assert.rejects(client.missing([digest]), { code });
    client.close();
  }
  await assert.rejects(connect({ token: "reader" }).add(samples("error", 60_000)), { code: "PERMISSION_DENIED" });
});

test("bad arguments are refused before they are sent", async () => {
  const client = connect();
  const [digest] = samples("bad", 1);
  await assert.rejects(client.missing(digest), TypeError);
  for (const options of [{ at: 1 }, { consistency: { at_version: 1 } }, { consistency: { at: -1 } }]) {
    await assert.rejects(client.exists(digest, options as object), TypeError);
  }
  assert.throws(() => connect({ token: "two\nlines" }), TypeError);
});

test("a rate limit is waited out", async () => {
  const client = connect({}, process.env.LIMITED);
  const digests = samples("limited", 1300);
  assert.deepEqual(await client.missing(digests), digests);
  assert.equal((await client.add(digests.slice(0, 1))).added, 1);
});
