import { runAgent, type SessionState } from "@astra/agent-core";
import type { Ending } from "@astra/contract";
import { DISK_REMEDY, diskShortage } from "../call/disk.js";
import { withWorkspaceShell } from "../cell/workspace.js";
import { openingOf } from "../plan/task.js";
import type { Agent, Stretch } from "./agent.js";

export const astraAgent: Agent = {
  hasSteps: true,
  opening: openingOf,
  async work(stretch) {
    const { run, session, limits, settings } = stretch;
    const { model: id, reasoning, task } = run.cell;
    if (id === null || !run.call.gateway) throw new Error("the run needs a model and a gateway");
    const { maxTokens, maxRetries, requestTimeoutSeconds } = task.settings;
    const model = run.call.gateway.client.model(id, { reasoning, maxTokens, maxRetries, requestTimeoutSeconds });
    const reportSpending = spendingReporter(stretch);
    const ending = await withWorkspaceShell(run, {}, (shell) =>
      runAgent(session, {
        model,
        shell,
        limits,
        settings,
        signal: run.signal,
        mayCall: () => reasonNotToCall(stretch, id),
        onEvent: ({ type }) => {
          if (type === "reply" || type === "attempt_failed" || type === "request") reportSpending();
        },
      }),
    );
    noteCost(stretch, id);
    run.call.admission.noteEnding(id, ending);
    return ending;
  },
};

const isPriced = (state: Readonly<SessionState>): boolean => state.unpriced.size === 0;

function noteCost({ run, session }: Stretch, model: string): void {
  if (!isPriced(session.state)) run.call.admission.noteUnknownCost(model);
}

function reasonNotToCall(stretch: Stretch, model: string): Ending | null {
  const { run, limits } = stretch;
  // Commands that fail for want of room would be held against the model.
  const shortage = diskShortage(run.folder.dir);
  if (shortage) return { exitStatus: "Interrupted", cause: "disk", error: `${shortage}. ${DISK_REMEDY}` };
  noteCost(stretch, model);
  return run.call.admission.beforeCall(model, limits);
}

/** Tells other processes and the user what the run has spent so far. */
function spendingReporter({ run, session }: Stretch): () => void {
  const { call, claim } = run;
  const { state } = session;
  const before = state.spentUsd;
  return () => {
    if (state.header) call.ledger.publishSpending(state.header.id, state.spentUsd);
    const addedUsd = isPriced(state) ? state.spentUsd - before : null;
    call.emit({ type: "cell_progress", record: claim.record, steps: state.counters.steps, addedUsd });
  };
}
