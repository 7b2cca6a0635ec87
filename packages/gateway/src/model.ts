import type { Charge, CompleteOptions, Message, Model, ModelEvent, ModelOutcome } from "@astra/contract";
import { type Attempt, attempt, type Meter } from "./attempt.js";
import { failedAttempt, giveUp, STOPPED } from "./failed-attempt.js";
import { Fallbacks, type Refusals } from "./fallbacks.js";
import { Pacing } from "./pacing.js";
import type { Problem } from "./problems.js";
import { type RequestShape, requestBody } from "./request-body.js";
import type { Slot, Throttle } from "./throttle.js";
import type { Send, Transport } from "./transport.js";

const DEFAULT_CAP = 8192;
const DEFAULT_REASONING_CAP = 32768;
const ABORTED: ModelOutcome = { kind: "aborted" };

/** How one model is called. */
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
  private readonly pacing: Pacing;

  constructor(
    private readonly line: ModelLine,
    private readonly settings: ModelSettings,
    private readonly messages: readonly Message[],
    { signal, onEvent }: CompleteOptions,
  ) {
    this.effort = /^(none|off|)$/i.test(settings.reasoning) ? undefined : settings.reasoning;
    const cap = settings.maxTokens || (this.effort ? DEFAULT_REASONING_CAP : DEFAULT_CAP);
    this.fallbacks = new Fallbacks(line.id, cap, line.refusals);
    this.pacing = new Pacing(line.throttle, settings.maxRetries);
    this.signal = signal;
    this.emit = (event) => onEvent?.(event);
  }

  async run(): Promise<ModelOutcome> {
    const send = await this.line.transport.open();
    const onWaiting = (): void => this.emit({ type: "waiting" });
    return (await this.pacing.run(this.signal, onWaiting, (slot) => this.tryOnce(send, slot))) ?? ABORTED;
  }

  /** The call's outcome, or null to try again. */
  private async tryOnce(send: Send, slot: Slot): Promise<ModelOutcome | null> {
    const { line, signal, emit } = this;
    if (!signal.aborted) emit({ type: "request" });
    if (signal.aborted) return ABORTED;
    const shape = this.fallbacks.shape();
    const { bytes: body, recycle } = requestBody(line.id, this.effort, this.messages, shape);
    const result = await attempt(send, { body, timeoutSeconds: this.settings.requestTimeoutSeconds, signal, emit });
    if (result.kind === "reply") {
      recycle();
      return this.onReply(result, shape);
    }
    if (result.kind === "aborted") {
      await this.reportFailed(result, STOPPED);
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
      return giveUp(this.line, shortage);
    }
    const charge = await this.line.chargeOf(result);
    return { kind: "reply", reply: { text, ...(reasoning && { reasoning }), truncated, charge, tokenCap: cap } };
  }

  private onProblem(problem: Problem, shape: RequestShape, slot: Slot): ModelOutcome | null {
    const goesOn = this.fallbacks.adapt(shape, problem) || this.pacing.mayRetry(problem, slot);
    return goesOn ? null : giveUp(this.line, problem);
  }

  private async reportFailed(result: Attempt, error: string): Promise<void> {
    this.emit(await failedAttempt(this.line, result, error));
  }
}
