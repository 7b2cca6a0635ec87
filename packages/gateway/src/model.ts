import { setTimeout as sleep } from "node:timers/promises";
import type { Charge, CompleteOptions, Message, Model, ModelEvent, ModelOutcome } from "@astra/contract";
import { type Attempt, attempt, type Meter } from "./attempt.js";
import { backoffMs } from "./backoff.js";
import { Fallbacks, type Refusals } from "./fallbacks.js";
import { failureOf, isRetryable, keyHint, type Problem } from "./problems.js";
import { type RequestShape, requestBody } from "./request-body.js";
import type { Slot, Throttle } from "./throttle.js";
import type { Send, Transport } from "./transport.js";

const DEFAULT_CAP = 8192;
const DEFAULT_REASONING_CAP = 32768;
/** Bounds a call that is always refused while others get through, since each of its refusals pauses them too. */
const MAX_FREE_RETRIES = 20;
const ABORTED: ModelOutcome = { kind: "aborted" };

export interface ModelSettings {
  /** Sent as `reasoning_effort`, unless it is `none`, `off` or empty. */
  reasoning: string;
  /** The cap on one reply. The default is 8192, or 32768 with a reasoning level. */
  maxTokens?: number | null;
  maxRetries: number;
  /** The longest wait for a reply to start, or to grow; 0 is no limit. */
  requestTimeoutSeconds: number;
}

/** What all calls to one model id share, whatever their settings. */
export interface ModelLine {
  id: string;
  transport: Transport;
  throttle: Throttle;
  refusals: Refusals;
  hasKey: boolean;
  chargeOf(meter: Meter): Promise<Charge>;
  /** Makes a server's words fit to show. */
  clean(text: string): string;
}

export function createModel(line: ModelLine, settings: ModelSettings): Model {
  return {
    id: line.id,
    complete: (messages, options) => new Call(line, settings, messages, options).run(),
    estimateCost: async (usage) => (await line.chargeOf({ usage, reportedUsd: null })).cost,
  };
}

/** One call to a model, through all its attempts. */
class Call {
  private readonly effort: string | undefined;
  private readonly fallbacks: Fallbacks;
  private readonly signal: AbortSignal;
  private readonly emit: (event: ModelEvent) => void;
  private retries = 0;
  private freeRetries = 0;
  private successesAtLastLimit: number | undefined;
  private waitMs = 0;

  constructor(
    private readonly line: ModelLine,
    private readonly settings: ModelSettings,
    private readonly messages: readonly Message[],
    { signal, onEvent }: CompleteOptions,
  ) {
    this.effort = /^(none|off|)$/i.test(settings.reasoning) ? undefined : settings.reasoning;
    const cap = settings.maxTokens || (this.effort ? DEFAULT_REASONING_CAP : DEFAULT_CAP);
    this.fallbacks = new Fallbacks(line.id, cap, line.refusals);
    this.signal = signal;
    this.emit = (event) => onEvent?.(event);
  }

  async run(): Promise<ModelOutcome> {
    const send = await this.line.transport.open();
    for (;;) {
      const slot = await this.awaitTurn();
      if (!slot) return ABORTED;
      try {
        const outcome = await this.tryOnce(send, slot);
        if (outcome) return outcome;
      } finally {
        this.line.throttle.release();
      }
    }
  }

  /** Sits out any back-off and rate limit. Null if the signal aborts first. */
  private async awaitTurn(): Promise<Slot | null> {
    const { signal, waitMs } = this;
    if (signal.aborted) return null;
    this.waitMs = 0;
    const slot = waitMs > 0 ? null : this.line.throttle.tryAcquire();
    if (slot) return slot;
    this.emit({ type: "waiting" });
    if (waitMs > 0) await sleep(waitMs, undefined, { signal }).catch(() => undefined);
    return this.line.throttle.acquire(signal);
  }

  /** The call's outcome, or null to try again. */
  private async tryOnce(send: Send, slot: Slot): Promise<ModelOutcome | null> {
    const { line, signal, emit } = this;
    if (!signal.aborted) emit({ type: "request" });
    if (signal.aborted) return ABORTED;
    const shape = this.fallbacks.shape();
    const body = requestBody(line.id, this.effort, this.messages, shape);
    const result = await attempt(send, { body, timeoutSeconds: this.settings.requestTimeoutSeconds, signal, emit });
    if (result.kind === "reply") return this.onReply(result, shape);
    if (result.kind === "aborted") {
      await this.reportFailed(result, "The request was stopped before its reply was whole");
      return ABORTED;
    }
    // Other calls must hear of a rate limit before anything is awaited.
    const outcome = this.onProblem(result.problem, shape, slot);
    await this.reportFailed(result, result.problem.message);
    return outcome;
  }

  private async onReply(result: Attempt & { kind: "reply" }, { cap }: RequestShape): Promise<ModelOutcome> {
    const { text, reasoning, truncated } = result;
    const { shortage } = this.fallbacks;
    this.line.throttle.succeeded();
    this.fallbacks.remember();
    // A reply that ended by itself lost nothing to a lowered cap. One cut short by the account must not be scored.
    if (truncated && shortage) {
      await this.reportFailed(result, `The reply was cut off at ${cap?.value} tokens, all that the account allowed`);
      return this.giveUp(shortage);
    }
    const charge = await this.line.chargeOf(result);
    return { kind: "reply", reply: { text, ...(reasoning && { reasoning }), truncated, charge, tokenCap: cap } };
  }

  private onProblem(problem: Problem, shape: RequestShape, slot: Slot): ModelOutcome | null {
    if (this.fallbacks.adapt(shape, problem)) return null;
    if (!isRetryable(problem.meaning)) return this.giveUp(problem);
    const isLimit = problem.meaning === "rate_limit";
    if (!(isLimit && this.claimFreeRetry())) this.retries++;
    const waitMs = problem.retryAfterMs ?? backoffMs(this.retries);
    if (isLimit) this.line.throttle.limited(slot, waitMs);
    else this.waitMs = waitMs;
    return this.retries > this.settings.maxRetries ? this.giveUp(problem) : null;
  }

  /** A rate limit that has let other calls through since it last refused this one is a queue, not an outage. */
  private claimFreeRetry(): boolean {
    const { successes } = this.line.throttle;
    const isMoving = successes > (this.successesAtLastLimit ?? successes);
    this.successesAtLastLimit = successes;
    return isMoving && this.freeRetries++ < MAX_FREE_RETRIES;
  }

  private giveUp(problem: Problem): ModelOutcome {
    const message = this.line.clean(problem.message) + keyHint(problem, this.line.hasKey);
    if (problem.meaning === "overflow") return { kind: "context_overflow", message };
    return { kind: "failure", failure: failureOf(problem, message) };
  }

  private async reportFailed(result: Attempt, error: string): Promise<void> {
    const isMetered = result.usage !== null || Boolean(result.reportedUsd);
    const charge = isMetered ? await this.line.chargeOf(result) : null;
    const unmetered = result.mayBeBilled && !isMetered;
    this.emit({ type: "attempt_failed", error: this.line.clean(error), charge, unmetered });
  }
}
