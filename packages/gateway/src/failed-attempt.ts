// How an attempt that gave no reply is told to the caller, with no secret in it.
import type { ModelEvent, ModelFailure, ModelOutcome } from "@astra/contract";
import type { Attempt } from "./attempt.js";
import type { ModelLine } from "./model.js";
import { failureOf, keyHint, type Problem } from "./problems.js";

export const STOPPED = "The request was stopped before its reply was whole";

export async function failedAttempt(line: ModelLine, result: Attempt, error: string): Promise<ModelEvent> {
  const isMetered = result.usage !== null || Boolean(result.reportedUsd);
  const charge = isMetered ? await line.chargeOf(result) : null;
  return { type: "attempt_failed", error: line.clean(error), charge, unmetered: result.mayBeBilled && !isMetered };
}

export function shownFailure(line: ModelLine, problem: Problem): ModelFailure {
  return failureOf(problem, line.clean(problem.message) + keyHint(problem, line.hasKey));
}

export function giveUp(line: ModelLine, problem: Problem): ModelOutcome {
  const failure = shownFailure(line, problem);
  return problem.meaning === "overflow"
    ? { kind: "context_overflow", message: failure.message }
    : { kind: "failure", failure };
}
