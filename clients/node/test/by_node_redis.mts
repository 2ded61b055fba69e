// Uses the Redis port through node-redis, and prints what it is told. See tests/clients/redis_clients_test.cc.

import { createClient } from "redis";

const [url, version] = process.argv.slice(2);
const key = "default:keys";

const client = await createClient({ url, name: "test", RESP: version === "3" ? 3 : 2 }).connect();
console.log(await client.sAdd(key, ["a", "b"]));
const added = await client.multi().sAdd(key, "b").sAdd(key, "c").exec();
const found = await client.bf.mExists(key, ["c", "d"]);
console.log([added, found].flat().map(Number).join(" "));
await client.sIsMember("nothing:keys", "a").catch(() => console.log("refused"));
await client.close();
