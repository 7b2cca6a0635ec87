// Every reason to stop a run, in one place.
import type { Ending } from "@astra/contract";
import type { Stretch } from "./stretch.js";

const MAX_FORMAT_ERRORS_IN_A_ROW = 3;

const OUT_OF_TIME: Ending = { exitStatus: "LimitsExceeded", limit: "wall" };
export const SIGNALLED: Ending = { exitStatus: "Interrupted", cause: "signal", error: "stopped by a signal" };

/** Why the run cannot make its next move. Outcomes come first, because one already reached beats a signal. */
export function reasonToStop(run: Stretch): Ending | null {
  const { position, formatErrorsInARow, counters } = run.session.state;
  if (position.kind === "submitted") return { exitStatus: "Submitted", submission: position.submission };
  if (formatErrorsInARow >= MAX_FORMAT_ERRORS_IN_A_ROW) return { exitStatus: "RepeatedFormatError" };
  if (run.wallMsLeft <= 0) return OUT_OF_TIME;
  // Steps and money buy replies, so a reply that has been bought still has its command run.
  if (position.kind !== "awaiting_reply") return interruption(run);
  const { steps } = run.options.limits;
  if (steps > 0 && counters.steps >= steps) return { exitStatus: "LimitsExceeded", limit: "steps" };
  return reasonNotToSpend(run);
}

/** Why no call may be made, not even one that is no step. */
export function reasonNotToSpend(run: Stretch): Ending | null {
  return run.wallMsLeft <= 0 ? OUT_OF_TIME : (moneySpent(run) ?? interruption(run));
}

function interruption(run: Stretch): Ending | null {
  return run.options.signal?.aborted ? SIGNALLED : run.stoppedWith;
}

function moneySpent({ session, options: { limits } }: Stretch): Ending | null {
  const { spentUsd, unpriced } = session.state;
  if (limits.costUsd === 0) return null;
  if (spentUsd >= limits.costUsd) return { exitStatus: "LimitsExceeded", limit: "cost" };
  const [call] = unpriced.values();
  if (!call) return null;
  const remedy = call.usage
    ? 'set "prices" for this model in config.json, or run without the limit'
    : 'the gateway sent no token counts for "prices" to apply to, so run without the limit';
  const error = `the cost of ${call.model} is unknown, so the cost limit cannot be kept: ${remedy}`;
  return { exitStatus: "Interrupted", cause: "unknown_cost", error };
}
