import type { WireConsistency } from "./arguments.js";
import type { Connection, Reply } from "./connection.js";
import { piecesOf, SIZE } from "./digests.js";
import type { RetryBudget } from "./retry-budget.js";
import { ArtifactBloomError } from "./types.js";

export interface Answers extends Reply {
  exists: boolean[];
}

/** One message of digests. `fields` are the others of the request. */
export async function ask(connection: Connection, packed: Buffer, fields: object, budget: RetryBudget): Promise<Answers> {
  const request = { catalog: connection.catalog, digests: { packed }, ...fields };
  const reply = await connection.call<Answers>("BatchExists", request, budget);
  if (reply.exists.length * SIZE !== packed.length) {
    throw new ArtifactBloomError("INTERNAL", "the server's answer has the wrong length");
  }
  return reply;
}

/** Any number of digests, asked for piece by piece at one version. */
export async function read(
  connection: Connection,
  packed: Buffer,
  consistency: WireConsistency,
  budget: RetryBudget,
): Promise<boolean[]> {
  // The later pieces name a version, which would otherwise skip this.
  const confirmStore = consistency.atVersion === undefined;
  let answers: boolean[] = [];
  for (const piece of piecesOf(packed)) {
    const reply = await ask(connection, piece, { consistency, confirmStore }, budget);
    answers = answers.concat(reply.exists);
    consistency = { atVersion: reply.catalogVersion, commitId: reply.commitId };
  }
  return answers;
}
