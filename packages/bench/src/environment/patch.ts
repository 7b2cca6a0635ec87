import type { Tree } from "@astra/contract/fs";
import { errorMessage, RUN_FILES } from "@astra/contract/internal";
import { hashTree } from "@astra/contract/internal/fs";
import { leftOutOf, readStartingState, sourceOf } from "@astra/project/internal";
import { diffTrees, ignoredAmong, type Side } from "@astra/verifier/internal";
import type { HeldCell } from "../cell/cell-run.js";
import { packSetupChanges, saveSetupChanges, withSetupChanges } from "./setup-changes.js";
import { isAsPlanned, workspaceOf } from "./workspace.js";

/** Call once `setup_command` has succeeded in a fresh workspace, before the agent starts. */
export async function afterSetup(run: HeldCell, seeded?: Tree): Promise<void> {
  const tree = seeded ?? (await readStartingState(run.cell.task.project, run.signal));
  await saveSetupChanges(run, await packedSetupChanges(run, tree, workspaceOf(run)));
}

/** What setup has changed in `dir`, which was a copy of `seeded`. */
export async function packedSetupChanges(run: HeldCell, seeded: Tree, dir: string): Promise<Buffer | null> {
  const { project } = run.cell.task;
  const exclude = [...(leftOutOf(project).exclude ?? []), "/.git/objects"];
  const now = { dir, tree: await hashTree(dir, { exclude, signal: run.signal }) };
  return packSetupChanges(run, seeded, now, ignoreRules(run, { dir: sourceOf(project), tree: seeded }, [now]));
}

/** The patch from the workspace that the agent found to the candidate, or null, with a warning, if it cannot be made. */
export async function patchOf(run: HeldCell, seeded: Tree | null, candidate: Tree): Promise<Buffer | null> {
  const { project } = run.cell.task;
  const { batch, signal } = run;
  try {
    const tree = seeded ?? (await readStartingState(project, signal));
    if (!seeded && !(await isAsPlanned(run.cell.task, tree))) {
      throw new Error("the folder that it started from has changed");
    }
    const task = { dir: sourceOf(project), tree };
    const [before, after] = [await withSetupChanges(run, task), { dir: workspaceOf(run), tree: candidate }];
    const { secrets } = batch.commands;
    return await diffTrees(before, after, { secrets, ignoredAmong: ignoreRules(run, task, [before, after]), signal });
  } catch (error) {
    signal.throwIfAborted();
    batch.warn(`${run.claim.record.runPath} has no ${RUN_FILES.patch}: ${errorMessage(error)}`);
    return null;
  }
}

/** A patch with too much in it is better than none, so trouble with git is only a warning. */
function ignoreRules(run: HeldCell, task: Side, sides: Side[]): (paths: string[]) => Promise<Set<string>> {
  const { batch, claim, folder, signal } = run;
  return (paths) =>
    ignoredAmong(paths, { task, sides, scratch: folder.staging, signal }).catch((error) => {
      signal.throwIfAborted();
      batch.warn(`the patch of ${claim.record.runPath} may hold files that git ignores: ${errorMessage(error)}`);
      return new Set();
    });
}
