import assert from "node:assert/strict";
import { webcrypto } from "node:crypto";
import { test } from "node:test";

import { ArtifactBloomError, type Change, type ErrorCode } from "artifact-bloom";

import { all, command, connect, ownCatalog, proxy, samples } from "./support.mjs";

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
  assert.ok((await client.add([])).version > before.version + 2);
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

test("a digest may be an ArrayBuffer, and a bad one is named", async () => {
  const client = connect();
  const digest = await webcrypto.subtle.digest("SHA-256", Buffer.from("array buffer"));
  assert.deepEqual(await client.missing([digest]), [digest]);
  await client.add([digest]);
  assert.equal(await client.exists(digest), true);
  await assert.rejects(client.add([digest, new Uint8Array(20)]), /a value of 20 bytes, at index 1, has 20 bytes, and the digests before it have 32/);
  await assert.rejects(client.missing([digest, digest, "abc"]), /"abc", at index 2, is no/);
  await assert.rejects(client.missing(digest as never), /not one digest/);
});

test("a signal ends its own call alone", async () => {
  const [digest] = samples("signal", 1);
  const silent = connect({ deadlineMs: Infinity }, process.env.CLOSED);
  for (const call of [silent.missing.bind(silent), silent.add.bind(silent), silent.replace.bind(silent)]) {
    await assert.rejects(call([digest], { signal: AbortSignal.timeout(50) }), { name: "TimeoutError" });
  }
  silent.close();
  const client = connect({ catalog: ownCatalog("signal") });
  const controller = new AbortController();
  const [aborted, other] = [client.exists(digest, { signal: controller.signal }), client.exists(digest)];
  const watching = all(client.watch(0, { signal: controller.signal }));
  controller.abort(new RangeError("enough"));
  await Promise.all([assert.rejects(aborted, RangeError), assert.rejects(watching, RangeError)]);
  assert.equal(await other, false);
});

test("the code of an error is a union", () => {
  const code: ErrorCode = new ArtifactBloomError("NOT_FOUND", "").code;
  // @ts-expect-error There is no such status.
  assert.equal(code === "NOTFOUND", false);
});

test("replace keeps what is added while its source is read", async () => {
  const client = connect({ catalog: ownCatalog("replace") });
  const [old, kept, fresh, meanwhile] = samples("replace", 4);
  await client.add([old, kept]);
  async function* listing() {
    await client.add([meanwhile]);
    yield* [kept, fresh];
  }
  const written = await client.replace(listing());
  assert.deepEqual([written.added, written.removed], [1, 1]);
  assert.deepEqual(await all(client.export()), [kept, fresh, meanwhile].sort());
  await assert.rejects(client.replace([]), { code: "FAILED_PRECONDITION" });
  assert.equal((await client.replace(() => samples("many", 50_001), { force: true })).added, 50_001);
});

test("export and watch give whole versions across a break", async () => {
  const catalog = ownCatalog("streams");
  const [client, flaky] = [connect({ catalog }), connect({ catalog }, process.env.FLAKY)];
  const digests = samples("streams", 40_000).sort();
  const added = await client.add(digests);
  const changes = flaky.watch(0);
  assert.deepEqual((await changes.next()).value, { version: 1, commitId: added.commitId, added: digests, removed: [] });
  await proxy("cut-after-800000-bytes");
  const removed = await client.remove(digests.slice(1));
  assert.deepEqual(((await changes.next()).value as Change).removed, digests.slice(1));
  await changes.return(undefined);
  assert.deepEqual((await all(client.watch(0, { follow: false }))).map((change) => change.version), [1, 2]);

  await proxy("cut-after-800000-bytes");
  const exported = flaky.export({ consistency: { at: 1 } });
  assert.deepEqual(await all(exported), digests);
  assert.deepEqual([exported.version, exported.commitId], [1, added.commitId]);
  await assert.rejects(all(client.watch(1, { commitId: removed.commitId })), { code: "FAILED_PRECONDITION" });
});

test("takes and gives the digests of a catalog's own algorithm", async () => {
  for (const [algorithm, size] of Object.entries({ md5: 16, sha1: 20, blake3: 32 })) {
    command("catalog", "create", algorithm, "--algorithm", algorithm);
    const client = connect({ catalog: algorithm });
    const [kept, garbage, absent] = samples("own", 3).map((digest) => digest.slice(0, 2 * size));
    const [bare] = samples("other", 1);
    const other = `sha256:${bare}`;
    await client.lease((lease) => lease.upload([`${algorithm}:${kept}`, Buffer.from(garbage, "hex")], () => {}));
    assert.deepEqual(await client.missing([kept, absent]), [absent]);
    for (const wrong of size === 32 ? [other] : [other, bare]) {
      await assert.rejects(client.add([wrong]), /sha-?256.*(md5|sha-?1|blake3)/i);
      const [right, refused] = await Promise.allSettled([client.exists(garbage), client.exists(wrong)]);
      assert.deepEqual([right, refused.status], [{ status: "fulfilled", value: true }, "rejected"]);
    }
    await assert.rejects(client.add([`${algorithm}:${kept}`, other]), TypeError);

    const deleted: string[] = [];
    await client.collect(() => [kept], (digest) => deleted.push(digest), { stored: () => [kept, garbage, other], graceMs: 0 });
    assert.deepEqual(deleted, [garbage]);
    assert.deepEqual(await all(client.export()), [kept]);
    assert.deepEqual((await all(client.watch(1, { follow: false })))[0].removed, [garbage]);
  }
});
