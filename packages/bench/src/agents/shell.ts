import fs from "node:fs";
import path from "node:path";
import type { Shell } from "@astra/contract";
import { openShell, type ShellHandle, type ShellOptions } from "@astra/shell-env";
import type { Loopback } from "@astra/shell-env/internal";
import { assertDiskRoom } from "../call/disk.js";
import type { CellRun } from "../cell/cell-run.js";
import type { Stretch } from "./agent.js";

const SETUP_TIMEOUT_SECONDS = 3600;
const SETUP_OUTPUT_CHARS = 2000;

export interface ShellExtras {
  variables?: ShellOptions["variables"];
  readable?: readonly string[];
  secrets?: readonly string[];
  loopback?: Loopback;
}

/**
 * Opens the stretch's one shell. In a fresh workspace `setup_command` runs there first, so that what it installs in a
 * sandbox's home or container is there for the agent. All processes have ended by the time this settles.
 */
export async function withWorkspaceShell<T>(
  { run, isFresh }: Stretch,
  extras: ShellExtras,
  use: (shell: ShellHandle) => Promise<T>,
): Promise<T> {
  const { call, claim, folder, sandbox } = run;
  const { dir, suiteDir, workspaceDir, solutionDir, setupCommand } = run.cell.task.project;
  const { readable = [], secrets = [], loopback } = extras;
  const secretPlaces = [dir, suiteDir, workspaceDir, solutionDir, call.ledger.root, call.home].flatMap(
    (place) => place ?? [],
  );
  claim.assertHeld();
  const shell = await openShell({
    cwd: folder.workspace,
    env: call.commands.env,
    secrets: [...call.commands.secrets, ...secrets],
    variables: { ...(await keepGitInside(run)), ...extras.variables },
    tag: claim.id,
    sandbox,
    loopback,
    access: { readable, hidden: secretPlaces.filter((place) => !readable.includes(place)) },
  });
  try {
    if (isFresh && setupCommand !== null) await runSetup(run, shell, setupCommand);
    return await use(shell);
  } finally {
    await shell.close();
  }
}

async function runSetup({ folder, signal }: CellRun, shell: Shell, command: string): Promise<void> {
  const options = { timeoutSeconds: SETUP_TIMEOUT_SECONDS, maxOutputChars: SETUP_OUTPUT_CHARS, signal };
  const { exitCode, output } = await shell.run(command, options);
  signal.throwIfAborted();
  if (exitCode === 0) return;
  assertDiskRoom(folder.dir);
  const how = exitCode === null ? `timed out after ${SETUP_TIMEOUT_SECONDS} s` : `exited with ${exitCode}`;
  throw new Error(`setup_command ${how} in the fresh workspace: ${output.trim()}`);
}

/** Stops git from finding a repository above the workspace, whose history may hold the answers. */
async function keepGitInside({ folder }: CellRun): Promise<Record<string, string>> {
  const ceiling = fs.realpathSync(folder.dir);
  // The variable is a list, so it cannot name a path with a colon. Git also stops at a .git that it cannot read.
  if (ceiling.includes(path.delimiter)) await folder.publish({ ".git": "This file keeps git inside the workspace.\n" });
  return { GIT_CEILING_DIRECTORIES: ceiling };
}
