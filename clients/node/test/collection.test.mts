import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { BlobsLost, LeaseLost, type Collected, type CollectOptions } from "artifact-bloom";

import { all, command, connect, ownCatalog, proxy, samples } from "./support.mjs";

// A run that follows a failed delete first waits for half of the ttl.
const AT_ONCE = { graceMs: 0, ttlMs: 1000 };

/** The store holds five blobs, of which the first three are referenced. */
async function setUp(name: string) {
  const catalog = ownCatalog(name);
  const client = connect({ catalog });
  const digests = samples(name, 5);
  const store = new Set(digests);
  const referenced = digests.slice(0, 3);
  await client.add(digests);
  const collect = (options?: CollectOptions) => client.collect(() => referenced, (digest) => store.delete(digest), { ...AT_ONCE, ...options });
  return { catalog, client, digests, store, referenced, collect };
}

const counts = ({ retired, revived, deleted }: Collected) => [retired, revived, deleted];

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
      // Without renewals, the lease would have expired by the end of this.
      await sleep(6500);
      assert.equal(store.size, 5);
      referenced.push(digests[3]);
      return { collecting };
    },
    { ttlMs: 6000 },
  );
  assert.deepEqual(counts(await collecting), [2, 1, 1]);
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
    AT_ONCE,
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
  await assert.rejects(client.collect(() => referenced, remove, AT_ONCE), RangeError);
  assert.equal(store.size, 4);
  const upload = client.lease((lease) => lease.upload([digests[3]], () => {}, { deadlineMs: 500 }));
  await assert.rejects(upload, /not finished deleting/);
  assert.deepEqual(counts(await collect()), [0, 0, 1]);
});

test("nothing is deleted if either listing fails or needs force", async () => {
  const { client, store, referenced, collect } = await setUp("listings");
  let listings = 0;
  function* failsFromTheSecond() {
    yield* referenced;
    if (++listings > 1) throw new RangeError("cut");
  }
  for (let run = 0; run < 2; ++run) {
    await assert.rejects(client.collect(failsFromTheSecond, (digest) => store.delete(digest), AT_ONCE), RangeError);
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
  await assert.rejects(client.collect(() => referenced, remove, { ...AT_ONCE, concurrency: 1 }), { code: "ABORTED" });
  assert.equal(store.size, 4);
});

test("by default garbage waits, and a right listing undoes a wrong one", async () => {
  const { client, digests, store, referenced } = await setUp("grace");
  const collect = (listed: string[]) => client.collect(() => listed, (digest) => store.delete(digest));
  assert.deepEqual(counts(await collect(referenced)), [2, 0, 0]);
  assert.deepEqual(counts(await collect(digests)), [0, 2, 0]);
  assert.deepEqual([new Set(await all(client.export())), store.size], [store, 5]);
});

test("a dry run lists the garbage, and changes nothing", async () => {
  const { client, digests, store, collect } = await setUp("dry");
  assert.deepEqual(new Set((await collect({ dryRun: true })).garbage), new Set(digests.slice(3)));
  assert.deepEqual([new Set(await all(client.export())), store.size], [store, 5]);
});

test("a catalog that is not the store's is refused, even with force", async () => {
  const { client } = await setUp("foreign");
  const store = samples("other store", 50);
  const collecting = client.collect(() => store.slice(10), () => assert.fail(), { stored: () => store, force: true, ...AT_ONCE });
  await assert.rejects(collecting, /does not seem to be this store's/);
});

test("a referenced blob that is gone becomes absent, and is reported", async () => {
  const { client, digests, store, collect } = await setUp("gone");
  store.delete(digests[0]);
  const failure: unknown = await collect({ stored: () => [...store, `${digests[0]}.part`] }).catch((error: unknown) => error);
  assert.ok(failure instanceof BlobsLost);
  assert.deepEqual(failure.digests, [digests[0]]);
  assert.deepEqual(new Set(await all(client.export())), new Set(digests.slice(1, 3)));
});

test("a put or a delete that reports its failure in its result is not done", async () => {
  const { catalog, client, referenced } = await setUp("results");
  const fresh = samples("fresh", 1);
  const results = [
    () => Promise.resolve(new Response("", { status: 500 })),
    () => Promise.allSettled([Promise.reject(new Error("it failed"))]),
    () => spawnSync("false"),
  ];
  for (const result of results) {
    await assert.rejects(client.lease((lease) => lease.upload(fresh, result)), /failed/);
    await assert.rejects(client.collect(() => referenced, result, AT_ONCE), /failed/);
    assert.match(command("status", "--catalog", catalog), /2 claimed/);
  }
  await assert.rejects(client.lease((lease) => lease.upload(fresh, () => spawn("true"))), /may not be done/);
  assert.equal(await client.exists(fresh[0]), false);
  const gone = () => new Response("", { status: 404 });
  assert.equal((await client.collect(() => referenced, gone, AT_ONCE)).deleted, 2);
});

test("a delete that never ends keeps its claim until an operator takes over", async () => {
  const { client, referenced, collect } = await setUp("hung");
  const hung = client.collect(() => referenced, () => gate()[0], { ...AT_ONCE, deleteTimeoutMs: 200 });
  await assert.rejects(hung, /did not end/);
  assert.equal((await collect()).deleted, 0);
  assert.equal((await collect({ takeOver: true })).deleted, 2);
});

test("a lease is not safe while an upload runs, or has failed unseen", async () => {
  const { client } = await setUp("unseen");
  const fresh = samples("fresh", 1);
  const [[hasBegun, begin], [mayEnd, end]] = [gate(), gate()];
  const running = client.lease(async (lease) => {
    lease.upload(fresh, () => (begin(), mayEnd)).catch(() => {});
    await hasBegun;
  });
  await assert.rejects(running, /still running/);
  end();
  await assert.rejects(client.lease((lease) => Promise.allSettled([lease.upload(fresh, () => false)])), /has failed/);
  await client.lease(async (lease) => {
    await lease.upload(fresh, () => false).catch(() => lease.upload(fresh, () => true));
  });
  assert.equal(await client.exists(fresh[0]), true);
});

test("puts run side by side, and those that finished are recorded", async () => {
  const { client } = await setUp("parallel");
  const fresh = samples("fresh", 7);
  const [second, begin] = gate();
  await client.lease((lease) => lease.upload(fresh.slice(0, 2), (digest) => (digest === fresh[0] ? second : begin()), { concurrency: 2 }));
  await assert.rejects(client.lease((lease) => lease.upload(fresh, (digest) => digest !== fresh[5], { concurrency: 1 })));
  assert.deepEqual(await client.missing(fresh), fresh.slice(5));
});

test("a write in parts makes several versions", async () => {
  const { client } = await setUp("parts");
  const fresh = samples("fresh", 20_000);
  const added = await client.add(fresh, { inParts: true });
  const removed = await client.remove(fresh, { inParts: true });
  assert.deepEqual([added.added, added.version, removed.removed, removed.version], [20_000, 6, 20_000, 11]);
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
