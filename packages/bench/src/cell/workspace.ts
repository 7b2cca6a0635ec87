import fs from "node:fs";
import path from "node:path";
import { errorMessage, RUN_FILES } from "@astra/contract";
import { copyTree, hashTree, LITTER, type Tree } from "@astra/contract/fs";
import type { Project } from "@astra/project";
import { openShell, type ShellHandle, type ShellOptions } from "@astra/shell-env";
import { diffTrees } from "@astra/verifier";
import { assertDiskRoom } from "../call/disk.js";
import type { CellRun } from "./cell-run.js";

const SETUP_TIMEOUT_SECONDS = 3600;
const SETUP_OUTPUT_CHARS = 2000;
/** What is no folder reads as an empty one. */
const NO_FOLDER = "/dev/null";

const sourceOf = ({ workspaceDir }: Project): string => workspaceDir ?? NO_FOLDER;
const leftOutOf = ({ exclude, skip }: Project): { exclude: string[]; skip: readonly string[] } => ({
  exclude: [...exclude, ...LITTER],
  skip,
});

/** Gives the run a fresh copy of the task's workspace, and returns what that held before `setup_command`. */
export async function seedWorkspace(run: CellRun): Promise<Tree> {
  const { folder, signal } = run;
  const { project, inputs } = run.cell.task;
  const copy = path.join(folder.staging, "seed");
  const tree = await copyTree(sourceOf(project), copy, { ...leftOutOf(project), signal });
  if (tree.sha256 !== inputs.workspace) {
    throw new Error(
      `the task's workspace ${project.workspaceDir ?? ""} changed after its runs were planned. Undo the change`,
    );
  }
  run.claim.assertHeld();
  folder.discard(RUN_FILES.workspace);
  fs.renameSync(copy, folder.workspace);
  // Setup runs under the final name, because what it installs may record its own path.
  if (project.setupCommand !== null) await runSetup(run, project.setupCommand);
  return tree;
}

async function runSetup(run: CellRun, command: string): Promise<void> {
  const { signal } = run;
  const options = { timeoutSeconds: SETUP_TIMEOUT_SECONDS, maxOutputChars: SETUP_OUTPUT_CHARS, signal };
  const { exitCode, output } = await withWorkspaceShell(run, {}, (shell) => shell.run(command, options));
  signal.throwIfAborted();
  if (exitCode === 0) return;
  assertDiskRoom(run.folder.dir);
  const how = exitCode === null ? `timed out after ${SETUP_TIMEOUT_SECONDS} s` : `exited with ${exitCode}`;
  throw new Error(`setup_command ${how} in the fresh workspace: ${output.trim()}`);
}

export interface ShellExtras {
  variables?: ShellOptions["variables"];
  readable?: readonly string[];
}

/** Opens a shell in the run's workspace. All its processes have ended by the time this settles. */
export async function withWorkspaceShell<T>(
  run: CellRun,
  extras: ShellExtras,
  use: (shell: ShellHandle) => Promise<T>,
): Promise<T> {
  const { call, claim, folder, sandbox } = run;
  const { dir, suiteDir, workspaceDir, solutionDir } = run.cell.task.project;
  const { readable = [] } = extras;
  const secretPlaces = [dir, suiteDir, workspaceDir, solutionDir, call.ledger.root, call.home].flatMap(
    (place) => place ?? [],
  );
  claim.assertHeld();
  const shell = await openShell({
    ...call.commands,
    cwd: folder.workspace,
    variables: { ...(await keepGitInside(run)), ...extras.variables },
    tag: claim.id,
    sandbox,
    access: { readable, hidden: secretPlaces.filter((place) => !readable.includes(place)) },
  });
  try {
    return await use(shell);
  } finally {
    await shell.close();
  }
}

/** Stops git from finding a repository above the workspace, whose history may hold the answers. */
async function keepGitInside({ folder }: CellRun): Promise<Record<string, string>> {
  const ceiling = fs.realpathSync(folder.dir);
  // The variable is a list, so it cannot name a path with a colon. Git also stops at a .git that it cannot read.
  if (ceiling.includes(path.delimiter)) await folder.publish({ ".git": "This file keeps git inside the workspace.\n" });
  return { GIT_CEILING_DIRECTORIES: ceiling };
}

/** The patch from the task's workspace to the candidate, or null if it cannot be had. That fails no run. */
export async function patchOf(run: CellRun, seeded: Tree | null, candidate: Tree): Promise<Buffer | null> {
  const { project, inputs } = run.cell.task;
  const { signal } = run;
  try {
    const tree = seeded ?? (await hashTree(sourceOf(project), { ...leftOutOf(project), signal }));
    if (tree.sha256 !== inputs.workspace) throw new Error("the folder that it started from has changed");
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
