// Making a run's folder safe to go on in, whatever its earlier holders left behind.
import fs from "node:fs";
import path from "node:path";
import { RUN_FILES } from "@astra/contract/internal";
import { copyTree, removeTree, syncDirectory } from "@astra/contract/internal/fs";
import { cleanUpAfter } from "@astra/verifier";
import type { CellRun } from "./cell-run.js";

const REPLACED_WORKSPACE = ".replaced-workspace";

export async function endLeftovers({ claim, sandbox }: CellRun): Promise<void> {
  for (const { id } of claim.abandoned) await cleanUpAfter(id, sandbox);
}

/**
 * A holder that was only suspended or cut off still has the journal open, and commands in the workspace. Both are
 * swapped for copies, so that whatever it does on waking lands in files that nobody reads.
 */
export async function shutOutEarlierHolders(run: CellRun): Promise<void> {
  const { claim, folder } = run;
  if (claim.abandoned.length === 0 && !fs.existsSync(folder.path(REPLACED_WORKSPACE))) return;
  const replaced = folder.path(REPLACED_WORKSPACE);
  // A takeover that was itself cut off between its two renames.
  if (fs.existsSync(replaced) && !fs.existsSync(folder.workspace)) fs.renameSync(replaced, folder.workspace);
  await removeTree(replaced);
  if (claim.record.status !== "generating" || !claim.abandoned.some(({ mayReturn }) => mayReturn)) return;

  const journal = folder.path(RUN_FILES.journal);
  if (fs.existsSync(journal)) await folder.publish({ [RUN_FILES.journal]: fs.readFileSync(journal) });
  if (!fs.lstatSync(folder.workspace, { throwIfNoEntry: false })?.isDirectory()) return;
  const copy = path.join(folder.staging, RUN_FILES.workspace);
  await copyTree(folder.workspace, copy, { signal: run.signal });
  claim.assertHeld();
  fs.renameSync(folder.workspace, replaced);
  fs.renameSync(copy, folder.workspace);
  await syncDirectory(folder.dir);
  await removeTree(replaced);
}
