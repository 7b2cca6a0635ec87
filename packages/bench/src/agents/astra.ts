import { runAgent } from "@astra/agent-core";
import { keepWorkspaceUsable } from "../cell/workspace.js";
import { openingOf } from "../plan/task.js";
import type { Agent } from "./agent.js";
import { withWorkspaceShell } from "./shell.js";
import { noteCost, reasonNotToCall, spendingReporter } from "./spending.js";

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
    let lastError: string | null = null;
    const ending = await withWorkspaceShell(stretch, {}, (shell) =>
      runAgent(session, {
        model,
        shell: { run: (command, options) => shell.run(command, options).finally(() => keepWorkspaceUsable(run)) },
        limits,
        settings,
        signal: run.signal,
        mayCall: () => reasonNotToCall(stretch, id),
        onEvent: (event) => {
          const { type } = event;
          if (type === "attempt_failed") lastError = event.error;
          if (type === "waiting" && lastError !== null && run.call.admission.isFirstRetry(id)) {
            run.call.warn(`${id}: trying again after ${lastError}. Further retries are only counted`);
          }
          if (type === "reply" || type === "attempt_failed" || type === "request") reportSpending();
        },
      }),
    );
    noteCost(stretch, id);
    run.call.admission.noteEnding(id, ending);
    return ending;
  },
};
