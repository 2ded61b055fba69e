import { setTimeout } from "node:timers/promises";

import { checkTime } from "./arguments.js";

/** The server remembers a write id for an hour. A retry begins well within that. */
const LAST_WRITE_RETRY_MS = 30 * 60_000;

export async function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  await setTimeout(milliseconds, undefined, { signal }).catch(() => signal?.throwIfAborted());
}

/** How long one call may go on, with all of its pieces and attempts. */
export class RetryBudget {
  /** For gRPC, as Date.now() counts. */
  readonly deadline: number;
  #lastRetry: number;
  #retryAfterFailureMs = Infinity;
  #longestPauseMs = 20;

  constructor(
    deadlineMs: number,
    readonly signal?: AbortSignal,
  ) {
    this.deadline = Date.now() + checkTime("deadlineMs", deadlineMs);
    this.#lastRetry = performance.now() + deadlineMs;
  }

  static forWrite(deadlineMs: number, signal?: AbortSignal): RetryBudget {
    const budget = new RetryBudget(deadlineMs, signal);
    budget.#lastRetry = performance.now() + Math.min(deadlineMs, LAST_WRITE_RETRY_MS);
    return budget;
  }

  /** For work of any length. Only the time since its first failure is limited. */
  static withFailures(retryMs: number, signal?: AbortSignal): RetryBudget {
    const budget = new RetryBudget(Infinity, signal);
    budget.#retryAfterFailureMs = retryMs;
    return budget;
  }

  /** Waits before another attempt, or returns false if there is no time for one. */
  async pause(): Promise<boolean> {
    this.#lastRetry = Math.min(this.#lastRetry, performance.now() + this.#retryAfterFailureMs);
    this.#longestPauseMs = Math.min(2 * this.#longestPauseMs, 1000);
    const pause = (this.#longestPauseMs * (1 + Math.random())) / 2;
    if (performance.now() + 2 * pause >= this.#lastRetry) return false;
    await sleep(pause, this.signal);
    return true;
  }
}

/** Runs `task` at each interval, until the function that this returns is called. */
export function repeat(task: () => Promise<unknown>, intervalMs: number): () => void {
  // Node runs a timer at once if its delay is above this.
  const longestDelayMs = 2 ** 31 - 1;
  const timer = setInterval(() => void task().catch(() => {}), Math.min(intervalMs, longestDelayMs));
  timer.unref();
  return () => clearInterval(timer);
}
