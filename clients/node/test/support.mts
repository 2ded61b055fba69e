// Runs against the servers that tests/clients/clients_test.cc starts, and names in variables.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { get } from "node:http";

import { Client, type ClientOptions } from "artifact-bloom";

const pem = (name: string) => readFileSync(`${process.env.PEMS}/${name}`);
const tls = { authority: pem("ca.pem"), certificate: pem("client.pem"), key: pem("client.key") };

export function connect(options: ClientOptions = {}, address = process.env.SERVER): Client {
  return new Client(address, { token: "writer", tls, ...options });
}

export function samples(prefix: string, count: number): string[] {
  return Array.from({ length: count }, (_, i) => createHash("sha256").update(`${prefix}:${i}`).digest("hex"));
}

/** Runs the program against the server at PLAIN, which has the same database. */
export function command(...words: string[]): string {
  return execFileSync(`${process.env.PROGRAM}`, [...words, "--server", `${process.env.PLAIN}`], { encoding: "utf8" });
}

export function ownCatalog(name: string): string {
  command("catalog", "create", name);
  return name;
}

/** Disturbs the calls through FLAKY. clients_test.cc describes the actions. */
export function proxy(action: string): Promise<unknown> {
  return new Promise((resolve) => get(`http://${process.env.CONTROL}/${action}`, (reply) => resolve(reply.resume())));
}

export async function all<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const list = [];
  for await (const item of items) list.push(item);
  return list;
}
