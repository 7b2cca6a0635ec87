import { type Run, solvedOf } from "../runs/run.js";
import type { RunState } from "./views/data.js";

export function stateOf(run: Run): RunState {
  if (run.damage !== null) return "damaged";
  const solved = solvedOf(run);
  if (solved !== null) return solved ? "solved" : "unsolved";
  switch (run.record.status) {
    case "completed":
      return "unverified";
    case "failed":
      return "error";
    case "interrupted":
    case "pending":
      return run.record.status;
    case "candidate-frozen":
      // A signal during grading leaves it so, with nobody at work on it.
      return run.record.holder === null ? "interrupted" : "running";
    default:
      return "running";
  }
}

/** Why a run did not end well, in the words that were recorded. */
export function reasonOf({ damage, verdict, generation, record }: Run): string | null {
  return damage ?? verdict?.error ?? verdict?.reason ?? generation?.error ?? record.error;
}
