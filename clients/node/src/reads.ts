import type { WireConsistency } from "./arguments.js";
import type { Connection, Reply } from "./connection.js";
import { countOf, piecesOf, type Packed } from "./digests.js";
import type { RetryBudget } from "./retry-budget.js";
import { ArtifactBloomError } from "./types.js";

export interface Answers extends Reply {
  exists: boolean[];
}

/** One message of digests. `fields` are the others of the request. */
export async function ask(connection: Connection, digests: Packed, fields: object, budget: RetryBudget): Promise<Answers> {
  const request = { catalog: connection.catalog, digests, ...fields };
  const reply = await connection.call<Answers>("BatchExists", request, budget);
  if (reply.exists.length !== countOf(digests)) {
    throw new ArtifactBloomError("INTERNAL", "the server's answer has the wrong length");
  }
  return reply;
}

/** Any number of digests, asked for piece by piece at one version. */
export async function read(
  connection: Connection,
  digests: Packed,
  consistency: WireConsistency,
  budget: RetryBudget,
): Promise<boolean[]> {
  // The later pieces name a version, which would otherwise skip this.
  const confirmStore = consistency.atVersion === undefined;
  let answers: boolean[] = [];
  for (const piece of piecesOf(digests)) {
    const reply = await ask(connection, piece, { consistency, confirmStore }, budget);
    answers = answers.concat(reply.exists);
    consistency = { atVersion: reply.catalogVersion, commitId: reply.commitId };
  }
  return answers;
}
