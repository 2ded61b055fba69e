// A connection that stays open and carries nothing, as when a machine between has failed.

import assert from "node:assert/strict";
import { once } from "node:events";
import { type AddressInfo, createConnection, createServer, type Socket } from "node:net";
import { test } from "node:test";

import { connect, samples } from "./support.mjs";

test("a silent connection is replaced within the deadline", async (context) => {
  const [host, port] = `${process.env.PLAIN}`.split(":");
  const pairs: [Socket, Socket][] = [];
  const relay = createServer((near) => {
    const far = createConnection(Number(port), host);
    for (const socket of [near, far]) socket.on("error", () => socket.destroy());
    near.pipe(far).pipe(near);
    pairs.push([near, far]);
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  const client = connect({ tls: false }, `127.0.0.1:${(relay.address() as AddressInfo).port}`);
  context.after(() => {
    client.close();
    relay.close();
    for (const socket of pairs.flat()) socket.destroy();
  });

  const [digest] = samples("silent", 1);
  assert.equal(await client.exists(digest), false);
  for (const socket of pairs.flat()) socket.unpipe();
  assert.equal(await client.exists(digest), false);
  assert.equal(pairs.length, 2);
});
