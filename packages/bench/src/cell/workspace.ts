import fs from "node:fs";
import path from "node:path";
import type { Tree } from "@astra/contract/fs";
import { errorMessage, RUN_FILES } from "@astra/contract/internal";
import { copyTree, hashTree, LITTER } from "@astra/contract/internal/fs";
import type { Project } from "@astra/project";
import { diffTrees } from "@astra/verifier/internal";
import type { CellRun } from "./cell-run.js";

/** What is no folder reads as an empty one. */
const NO_FOLDER = "/dev/null";

const sourceOf = ({ workspaceDir }: Project): string => workspaceDir ?? NO_FOLDER;
const leftOutOf = ({ exclude, skip }: Project): { exclude: string[]; skip: readonly string[] } => ({
  exclude: [...exclude, ...LITTER],
  skip,
});

/** Gives the run a fresh copy of the task's workspace, and returns what that holds. */
export async function seedWorkspace(run: CellRun): Promise<Tree> {
  const { folder, signal } = run;
  const { project, inputs, origin } = run.cell.task;
  const copy = path.join(folder.staging, "seed");
  const tree = await copyTree(sourceOf(project), copy, { ...leftOutOf(project), signal });
  if (tree.sha256 !== inputs.workspace) {
    if (project.workspaceDir === null) throw new Error(`the task's workspace ${origin.dir} is gone. Restore it`);
    const changed = `the task's workspace ${project.workspaceDir} changed after its runs were planned`;
    if (origin.kind === "project") throw new Error(`${changed}. Undo the change`);
    // An ad-hoc task has no grades to compare, and its folder is a live one: this call's own log may be growing there.
    run.call.warn(`${changed}, so each run gets it as it is at its start`);
  }
  run.claim.assertHeld();
  folder.discard(RUN_FILES.workspace);
  fs.renameSync(copy, folder.workspace);
  return tree;
}

/**
 * No command can start in a workspace that the agent has deleted or locked, not even the one that submits, and the run
 * would buy replies until its limit. What is no folder becomes the empty one that it would be graded as.
 */
export function keepWorkspaceUsable({ claim, folder: { workspace } }: CellRun): void {
  const stats = fs.lstatSync(workspace, { throwIfNoEntry: false });
  if (stats?.isDirectory() && stats.mode & fs.constants.S_IXUSR) return;
  claim.assertHeld();
  if (stats?.isDirectory()) {
    fs.chmodSync(workspace, stats.mode | fs.constants.S_IRWXU);
  } else {
    if (stats) fs.unlinkSync(workspace);
    fs.mkdirSync(workspace);
  }
}

/** The patch from the task's workspace to the candidate, or null if it cannot be had. That fails no run. */
export async function patchOf(run: CellRun, seeded: Tree | null, candidate: Tree): Promise<Buffer | null> {
  const { project, inputs } = run.cell.task;
  const { signal } = run;
  try {
    const tree = seeded ?? (await hashTree(sourceOf(project), { ...leftOutOf(project), signal }));
    if (!seeded && tree.sha256 !== inputs.workspace) throw new Error("the folder that it started from has changed");
    return await diffTrees(
      { dir: sourceOf(project), tree },
      { dir: run.folder.workspace, tree: candidate },
      { signal },
    );
  } catch (error) {
    signal.throwIfAborted();
    run.call.warn(`${run.claim.record.runPath} has no ${RUN_FILES.patch}: ${errorMessage(error)}`);
    return null;
  }
}
