// What every agent that calls a model does about money and room, before and after each call.
import type { SessionState } from "@astra/agent-core";
import type { Ending } from "@astra/contract";
import { DISK_REMEDY, diskShortage } from "../call/disk.js";
import type { Stretch } from "./agent.js";

const isPriced = (state: Readonly<SessionState>): boolean => state.unpriced.size === 0;

export function noteCost({ run, session }: Stretch, model: string): void {
  if (!isPriced(session.state)) run.call.admission.noteUnknownCost(model);
}

/** Commands that fail for want of room would be held against the model. */
export function reasonToPause({ run }: Stretch): Ending | null {
  const shortage = diskShortage(run.folder.dir);
  return shortage ? { exitStatus: "Interrupted", cause: "disk", error: `${shortage}. ${DISK_REMEDY}` } : null;
}

export function reasonNotToCall(stretch: Stretch, model: string): Ending | null {
  noteCost(stretch, model);
  return reasonToPause(stretch) ?? stretch.run.call.admission.beforeCall(model, stretch.limits);
}

/** Tells other processes and the user what the run has spent so far. */
export function spendingReporter({ run, session }: Stretch): () => void {
  const { call, claim } = run;
  const { state } = session;
  const before = state.spentUsd;
  return () => {
    if (state.header) call.ledger.publishSpending(state.header.id, state.spentUsd);
    const addedUsd = isPriced(state) ? state.spentUsd - before : null;
    call.emit({ type: "cell_progress", record: claim.record, steps: state.counters.steps, addedUsd });
  };
}
