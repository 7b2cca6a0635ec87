import type { ModelEvent, Usage } from "@astra/contract";
import { Completion } from "./completion.js";
import { FINISH_MEANINGS } from "./known-errors.js";
import { type Problem, problemOf, problemOfEnd, problemOfError } from "./problems.js";
import { ReplyReader } from "./reply-reader.js";
import { readServerError } from "./server-error.js";
import type { ExchangeEnd, Send } from "./transport.js";
import { reportedCost, usageOf } from "./usage.js";

export interface AttemptOptions {
  body: Buffer;
  timeoutSeconds: number;
  signal: AbortSignal;
  emit: (event: ModelEvent) => void;
}

/** What the gateway said that an attempt used. */
export interface Meter {
  usage: Usage | null;
  reportedUsd: number | null;
}

type Answer =
  | { kind: "reply"; text: string; reasoning: string; truncated: boolean }
  | { kind: "problem"; problem: Problem }
  | { kind: "aborted" };

/** `mayBeBilled` is false when the request never left, or was turned away before the model wrote anything. */
export type Attempt = Answer & Meter & { mayBeBilled: boolean };

/** Sends one request and reads what comes of it. */
export async function attempt(send: Send, { body, timeoutSeconds, signal, emit }: AttemptOptions): Promise<Attempt> {
  const completion = new Completion(emit);
  const reader = new ReplyReader(completion);
  const end = await send({ endpoint: "chat/completions", body, timeoutSeconds, signal, sink: reader });
  if (reader.isRefusal) completion.addRefusal(reader.body());
  else if (end.kind === "ended") reader.finish();

  const usage = usageOf(completion.usage, completion.timedCacheReads);
  const reportedUsd = reportedCost(completion.usage, reader.headers, reader.isStream);
  const wasTurnedAway = completion.error !== undefined && completion.size === 0;
  const answer = answerOf(reader, end, usage !== null, timeoutSeconds);
  return { ...answer, usage, reportedUsd, mayBeBilled: end.sent && !wasTurnedAway };
}

function answerOf(reader: ReplyReader, end: ExchangeEnd, hasUsage: boolean, timeoutSeconds: number): Answer {
  const { completion } = reader;
  // With its last token and its usage in hand, a reply is whole and paid for, whatever became of the connection.
  const isWhole = end.kind === "ended" || (completion.finishReason !== undefined && hasUsage);
  if (end.kind === "aborted" && !isWhole) return { kind: "aborted" };
  if (completion.error !== undefined) {
    return failed(problemOfError(readServerError(completion.error, reader.status), reader.headers));
  }
  if (!isWhole) return failed(problemOfEnd(end, timeoutSeconds));
  if (reader.unreadable !== undefined) {
    return failed(
      problemOf("unknown", `The gateway's reply is not a chat completion: ${reader.unreadable || "it is empty"}`),
    );
  }
  if (reader.isStream && completion.finishReason === undefined) {
    return failed(problemOf("transient", "The gateway's stream ended before the reply was finished"));
  }
  return answerOfFinish(completion);
}

function answerOfFinish({ text, reasoning, refusal, finishReason = "" }: Completion): Answer {
  if (refusal.trim()) return failed(problemOf("declined", `The provider declined the request: ${refusal}`));
  const meaning = FINISH_MEANINGS.get(finishReason.toLowerCase());
  if (meaning === undefined || meaning === "truncated") {
    return { kind: "reply", text, reasoning, truncated: meaning === "truncated" };
  }
  return failed(problemOf(meaning, `The provider stopped the reply, with the reason ${finishReason}`));
}

function failed(problem: Problem): Answer {
  return { kind: "problem", problem };
}
