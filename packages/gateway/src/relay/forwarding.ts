import type { ServerResponse } from "node:http";
import type { CompleteOptions, ModelEvent } from "@astra/contract";
import { type Attempt, attempt } from "../attempt.js";
import { failedAttempt, giveUp, STOPPED, shownFailure } from "../failed-attempt.js";
import type { ModelLine } from "../model.js";
import { Pacing } from "../pacing.js";
import { isRetryable, type Problem } from "../problems.js";
import type { Slot } from "../throttle.js";
import type { Send } from "../transport.js";
import type { ChatRequest } from "./chat-request.js";
import { Passage } from "./passage.js";
import { sendError } from "./responses.js";
import type { RelayedOutcome, RelayOptions, Upstream } from "./types.js";

const ABORTED: RelayedOutcome = { kind: "aborted" };

/** What the calls through one relay share. */
export interface Route {
  upstream: Upstream;
  options: RelayOptions;
  /** Models whose server has refused `stream_options`. */
  refusesUsage: Set<string>;
}

/**
 * One call of the program's, through all its attempts. An attempt goes on if the program hangs up, because it is paid
 * for either way and only its end says how much.
 */
export class Forwarding {
  private readonly line: ModelLine;
  private readonly pacing: Pacing;
  private readonly hangUp = new AbortController();
  private last: { passage: Passage; result: Attempt } | undefined;

  constructor(
    private readonly route: Route,
    private readonly request: ChatRequest,
    private readonly response: ServerResponse,
  ) {
    this.line = route.upstream.lineOf(request.model);
    this.pacing = new Pacing(this.line.throttle, route.options.maxRetries);
    response.once("close", () => this.hangUp.abort());
  }

  async run({ signal, onEvent: emit = () => {} }: CompleteOptions): Promise<RelayedOutcome> {
    const send = await this.line.transport.open();
    const wanted = AbortSignal.any([signal, this.hangUp.signal]);
    const onWaiting = (): void => emit({ type: "waiting" });
    const outcome = await this.pacing.run(wanted, onWaiting, (slot) => this.tryOnce(send, slot, signal, emit));
    return outcome ?? (this.last?.result.kind === "problem" ? this.cutShort(this.last.result.problem) : ABORTED);
  }

  /** Gives the program the rest of the last attempt's response, or an error where that had no ending of its own. */
  deliver(): void {
    const { response, line, last } = this;
    if (last?.result.kind === "reply") last.passage.deliver();
    else if (last?.result.kind !== "problem") sendError(response, 403, "run_ended", "Astra has ended this run");
    // A gateway's error can quote the key.
    else if (last.passage.hasEnding) last.passage.deliver(this.route.upstream.mask);
    else sendError(response, 502, "gateway_failed", line.clean(last.result.problem.message));
  }

  /** The call's outcome, or null to try again. */
  private async tryOnce(
    send: Send,
    slot: Slot,
    signal: AbortSignal,
    emit: (event: ModelEvent) => void,
  ): Promise<RelayedOutcome | null> {
    const { line, request, route } = this;
    emit({ type: "request" });
    if (signal.aborted) return ABORTED;
    const meteredBody = route.refusesUsage.has(line.id) ? null : request.meteredBody;
    const passage = new Passage(this.response, { isStream: request.isStream, hidesUsage: meteredBody !== null });
    const result = await attempt((exchange) => send({ ...exchange, sink: passage.around(exchange.sink) }), {
      body: meteredBody ?? request.body,
      timeoutSeconds: route.options.requestTimeoutSeconds,
      signal,
      emit,
    });
    passage.finish();
    this.last = { passage, result };
    if (result.kind === "reply") {
      line.throttle.succeeded();
      const { text, reasoning, truncated } = result;
      const reply = { text: passage.toolCalls.after(text), ...(reasoning && { reasoning }), truncated };
      return { kind: "reply", reply: { ...reply, charge: await line.chargeOf(result) } };
    }
    // Other calls must hear of a rate limit before anything is awaited.
    const outcome = result.kind === "problem" ? this.onProblem(result.problem, slot, meteredBody !== null) : ABORTED;
    const mayBeBilled = result.mayBeBilled || passage.toolCalls.size > 0;
    emit(
      await failedAttempt(
        line,
        { ...result, mayBeBilled },
        result.kind === "problem" ? result.problem.message : STOPPED,
      ),
    );
    return outcome;
  }

  private onProblem(problem: Problem, slot: Slot, askedForUsage: boolean): RelayedOutcome | null {
    const isUnseen = !this.response.headersSent;
    if (askedForUsage && isUnseen && /stream_options/.test(problem.error?.evidence ?? "")) {
      this.route.refusesUsage.add(this.line.id);
      return null;
    }
    if (this.pacing.mayRetry(problem, slot) && isUnseen) return null;
    return isRetryable(problem.meaning) && !isUnseen ? this.cutShort(problem) : giveUp(this.line, problem);
  }

  private cutShort(problem: Problem): RelayedOutcome {
    return { kind: "cut_short", failure: shownFailure(this.line, problem) };
  }
}
