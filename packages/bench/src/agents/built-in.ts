// The two agents that need no model. They show what a task's verifier makes of the right answer and of none.
import fs from "node:fs";
import path from "node:path";
import type { Ending, Shell } from "@astra/contract";
import { copyTree, LITTER } from "@astra/contract/internal/fs";
import type { Agent, Stretch } from "./agent.js";
import { withWorkspaceShell } from "./shell.js";

const SOLVE_TIMEOUT_SECONDS = 3600;
const SUBMITTED: Ending = { exitStatus: "Submitted", submission: "" };

const opening: Agent["opening"] = ({ project }) => [{ role: "user", content: project.instruction }];

export const noopAgent: Agent = {
  hasSteps: false,
  opening,
  async work(stretch) {
    await setUpOnly(stretch);
    return inSegment(stretch, async () => SUBMITTED);
  },
};

export const referenceAgent: Agent = {
  hasSteps: false,
  opening,
  async work(stretch) {
    const { cell, folder, signal } = stretch.run;
    const { solutionDir } = cell.task.project;
    if (solutionDir === null) throw new Error("the task has no solution");
    const script = path.join(solutionDir, "solve.sh");
    if (fs.existsSync(script)) {
      const extras = { variables: { ASTRA_SOLUTION_DIR: solutionDir }, readable: [solutionDir] };
      return withWorkspaceShell(stretch, extras, (shell) => inSegment(stretch, () => solve(stretch, shell, script)));
    }
    await setUpOnly(stretch);
    return inSegment(stretch, async () => {
      await copyTree(solutionDir, folder.workspace, { exclude: LITTER, signal });
      return SUBMITTED;
    });
  },
};

/** Starts no shell where there is nothing for it to run. */
async function setUpOnly(stretch: Stretch): Promise<void> {
  if (stretch.run.cell.task.project.setupCommand !== null) await withWorkspaceShell(stretch, {}, async () => {});
}

async function inSegment({ session, limits, settings }: Stretch, act: () => Promise<Ending>): Promise<Ending> {
  session.append({ type: "segment_started", model: null, limits, settings });
  const ending = await act();
  session.append({ type: "segment_ended", ending });
  return ending;
}

/** What the script left is graded even if it failed: the verifier is the judge of a reference too. */
async function solve({ run, session, limits }: Stretch, shell: Shell, script: string): Promise<Ending> {
  const command = 'bash "$ASTRA_SOLUTION_DIR/solve.sh"';
  const { wallSeconds, maxOutputChars } = limits;
  session.append({ type: "command_started", command });
  const { ending, exitCode, output } = await shell.run(command, {
    timeoutSeconds: wallSeconds || SOLVE_TIMEOUT_SECONDS,
    maxOutputChars,
    signal: run.signal,
  });
  session.append({
    type: "command_finished",
    ending: ending === "aborted" ? "interrupted" : ending,
    exitCode,
    observation: output,
  });
  run.signal.throwIfAborted();
  if (ending === "timed_out") return { exitStatus: "LimitsExceeded", limit: "wall" };
  if (exitCode !== 0) run.call.warn(`${script} exited with ${exitCode}: ${output.trim().slice(-500)}`);
  return SUBMITTED;
}
