// The two agents that need no model. They show what a task's verifier makes of the right answer and of none.
import fs from "node:fs";
import path from "node:path";
import type { Ending } from "@astra/contract";
import { copyTree, LITTER } from "@astra/contract/fs";
import { withWorkspaceShell } from "../cell/workspace.js";
import type { Agent, Stretch } from "./agent.js";

const SOLVE_SCRIPT = "solve.sh";
const SOLVE_TIMEOUT_SECONDS = 3600;
const SUBMITTED: Ending = { exitStatus: "Submitted", submission: "" };

function builtIn(act: (stretch: Stretch) => Promise<Ending>): Agent {
  return {
    hasSteps: false,
    opening: ({ project }) => [{ role: "user", content: project.instruction }],
    async work(stretch) {
      const { session, limits, settings } = stretch;
      session.append({ type: "segment_started", model: null, limits, settings });
      const ending = await act(stretch);
      session.append({ type: "segment_ended", ending });
      return ending;
    },
  };
}

export const noopAgent = builtIn(async () => SUBMITTED);

export const referenceAgent = builtIn(async (stretch) => {
  const { cell, folder, signal } = stretch.run;
  const { solutionDir } = cell.task.project;
  if (solutionDir === null) throw new Error("the task has no solution");
  if (fs.existsSync(path.join(solutionDir, SOLVE_SCRIPT))) return runSolveScript(stretch, solutionDir);
  await copyTree(solutionDir, folder.workspace, { exclude: LITTER, signal });
  return SUBMITTED;
});

/** What the script left is graded even if it failed: the verifier is the judge of a reference too. */
async function runSolveScript({ run, session, limits }: Stretch, solutionDir: string): Promise<Ending> {
  const command = `bash "$ASTRA_SOLUTION_DIR/${SOLVE_SCRIPT}"`;
  const extras = { variables: { ASTRA_SOLUTION_DIR: solutionDir }, readable: [solutionDir] };
  const options = {
    timeoutSeconds: limits.wallSeconds || SOLVE_TIMEOUT_SECONDS,
    maxOutputChars: limits.maxOutputChars,
    signal: run.signal,
  };
  session.append({ type: "command_started", command });
  const { ending, exitCode, output } = await withWorkspaceShell(run, extras, (shell) => shell.run(command, options));
  session.append({
    type: "command_finished",
    ending: ending === "aborted" ? "interrupted" : ending,
    exitCode,
    observation: output,
  });
  run.signal.throwIfAborted();
  if (ending === "timed_out") return { exitStatus: "LimitsExceeded", limit: "wall" };
  if (exitCode !== 0)
    run.call.warn(`${path.join(solutionDir, SOLVE_SCRIPT)} exited with ${exitCode}: ${output.trim().slice(-500)}`);
  return SUBMITTED;
}
