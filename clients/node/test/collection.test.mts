import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { LeaseLost, type CollectOptions } from "artifact-bloom";

import { all, command, connect, ownCatalog, proxy, samples } from "./support.mjs";

/** The store holds five blobs, of which the first three are referenced. */
async function setUp(name: string) {
  const catalog = ownCatalog(name);
  const client = connect({ catalog });
  const digests = samples(name, 5);
  const store = new Set(digests);
  const referenced = digests.slice(0, 3);
  await client.add(digests);
  const collect = (options?: CollectOptions) => client.collect(() => referenced, (digest) => store.delete(digest), options);
  return { catalog, client, digests, store, referenced, collect };
}

function gate(): [Promise<void>, () => void] {
  let open = () => {};
  return [new Promise((resolve) => (open = resolve)), open];
}

test("upload puts each missing digest once, and as it was given", async () => {
  const { client, digests } = await setUp("upload");
  const fresh = [Buffer.from(samples("raw", 1)[0], "hex"), ...samples("fresh", 1200).map((hex) => `sha256:${hex}`)];
  const put: unknown[] = [];
  const closed = await client.lease(async (lease) => {
    assert.deepEqual(await lease.upload([...digests, ...fresh, ...fresh], (digest) => put.push(digest)), fresh);
    assert.deepEqual(await lease.missing(fresh), []);
    return lease;
  });
  assert.deepEqual(put, fresh);
  await assert.rejects(closed.missing(fresh), LeaseLost);
});

test("a lease renews itself, and holds up a collector", async () => {
  const { catalog, client, digests, store, referenced, collect } = await setUp("renews");
  const { collecting } = await client.lease(
    async () => {
      const collecting = collect();
      while (!command("status", "--catalog", catalog).includes("2 retired")) await sleep(50);
      await sleep(2000);
      assert.equal(store.size, 5);
      referenced.push(digests[3]);
      return { collecting };
    },
    { ttlMs: 1500 },
  );
  assert.deepEqual(await collecting, { retired: 2, revived: 1, deleted: 1 });
  assert.deepEqual(new Set(await all(client.export())), store);
});

test("a revoked lease rejects, and failed work ends its lease", async () => {
  const { catalog, client } = await setUp("revoked");
  await assert.rejects(client.lease((lease) => command("lease", "revoke", lease.id, "--catalog", catalog)), LeaseLost);
  await assert.rejects(client.lease(() => Promise.reject(new RangeError())), RangeError);
  assert.equal(command("lease", "list", "--catalog", catalog), "");
});

test("a blob that is deleted just after its put is put again", async () => {
  const { client, digests, store, referenced } = await setUp("again");
  const [[isClaimed, noteClaim], [isPut, notePut]] = [gate(), gate()];
  const collecting = client.collect(
    () => referenced,
    async (digest) => {
      noteClaim();
      await isPut;
      store.delete(digest);
    },
  );
  await isClaimed;
  let puts = 0;
  const put = (digest: string) => {
    store.add(digest);
    ++puts;
    notePut();
  };
  await client.lease((lease) => lease.upload([digests[4]], put));
  assert.deepEqual([(await collecting).deleted, puts], [2, 2]);
  assert.deepEqual(store, new Set([...referenced, digests[4]]));
});

test("a failed delete stays claimed, and an upload of it fails in the end", async () => {
  const { client, digests, store, referenced, collect } = await setUp("stuck");
  const remove = (digest: string) => (digest === digests[3] ? Promise.reject(new RangeError()) : store.delete(digest));
  await assert.rejects(client.collect(() => referenced, remove, { ttlMs: 1000 }), RangeError);
  assert.equal(store.size, 4);
  const upload = client.lease((lease) => lease.upload([digests[3]], () => {}, { deadlineMs: 500 }));
  await assert.rejects(upload, /not finished deleting/);
  assert.deepEqual(await collect(), { retired: 0, revived: 0, deleted: 1 });
});

test("nothing is deleted if either listing fails or needs force", async () => {
  const { client, store, referenced, collect } = await setUp("listings");
  let listings = 0;
  function* failsFromTheSecond() {
    yield* referenced;
    if (++listings > 1) throw new RangeError("cut");
  }
  for (let run = 0; run < 2; ++run) {
    await assert.rejects(client.collect(failsFromTheSecond, (digest) => store.delete(digest)), RangeError);
  }
  await assert.rejects(client.collect(referenced as never, () => {}), TypeError);
  for (referenced.length of [2, 0]) await assert.rejects(collect(), { code: "FAILED_PRECONDITION" });
  assert.equal(store.size, 5);
  store.add(samples("never added", 1)[0]);
  assert.equal((await collect({ force: true, stored: () => [...store] })).deleted, 6);
});

test("a collector that was stopped deletes nothing after its deadline", async () => {
  const { catalog, client, store, referenced } = await setUp("stopped");
  const remove = async (digest: string) => {
    store.delete(digest);
    command("lease", "revoke", "--all", "--catalog", catalog);
    await sleep(1000);
  };
  await assert.rejects(client.collect(() => referenced, remove, { ttlMs: 1000 }), { code: "ABORTED" });
  assert.equal(store.size, 4);
});

test("a write whose reply is lost does not undo a later one", async () => {
  const { catalog, client } = await setUp("lost");
  const flaky = connect({ catalog }, process.env.FLAKY);
  for (const fresh of [samples("small", 1), samples("large", 60_000)]) {
    assert.equal(await flaky.exists(fresh[0]), false);
    await proxy("hold-writes");
    const adding = flaky.add(fresh);
    await proxy("lose-replies");
    while (!(await client.exists(fresh[0]))) await sleep(10);
    await client.remove(fresh);
    await proxy("cut");
    assert.equal((await adding).added, fresh.length);
    assert.equal(await client.exists(fresh[0]), false);
  }
});
