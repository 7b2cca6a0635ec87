// A container task whose candidate came as a folder. The folder takes the place of the task's workspace.
import type { ContainerSettings, VerificationSettings } from "@astra/contract";
import { shellQuote } from "@astra/contract/internal";
import { hashTree } from "@astra/contract/internal/fs";
import type { Sandbox } from "@astra/shell-env";
import { copyIn } from "@astra/shell-env/internal";
import { readStartingState } from "#project/internal";
import { type ContainerTask, collect, roleOf } from "../container/task-container.js";
import { inNewContainer, verifyContainer } from "../container/verify-container.js";
import { changesBetween } from "../diff/changes.js";
import type { Verification } from "../options.js";
import { type GradingContext, hiddenPlacesOf } from "./context.js";

/** Keeps a command well below the system's limit on one argument. */
const FILES_PER_COMMAND = 25;

export interface FilesInContainer {
  dir: string;
  sha256: string;
  /** With its variables resolved. */
  container: ContainerSettings;
  verifierSandbox: Sandbox | undefined;
  solveSeconds: number;
}

export async function verifyFilesInContainer(
  context: GradingContext,
  settings: VerificationSettings,
  { dir, sha256, container, verifierSandbox, solveSeconds }: FilesInContainer,
): Promise<Verification> {
  const { project, commands, sandbox, controls, tag, signal } = context;
  const tree = await hashTree(dir, { signal });
  if (tree.sha256 !== sha256)
    throw new Error(`The candidate in ${dir} changed after it was frozen, so it is not graded`);
  const start = await readStartingState(project, signal);
  const deleted = changesBetween(start, tree).flatMap(({ path, after }) => (after ? [] : shellQuote(path)));
  const options = { ...commands, sandbox, tag, mounts: [], hidden: hiddenPlacesOf(context) };
  const containerTask: ContainerTask = { settings: container, workspaceDir: project.workspaceDir, options, signal };
  const { cwd } = roleOf(containerTask);
  return inNewContainer(containerTask, async (candidate) => {
    while (deleted.length > 0) {
      const files = deleted.splice(0, FILES_PER_COMMAND).join(" ");
      await candidate.mustRun("delete files", `cd ${shellQuote(cwd)} && rm -f -- ${files}`, signal);
    }
    await copyIn(candidate, dir, cwd);
    await collect(containerTask, candidate);
    return verifyContainer({
      ...{ candidate, containerTask, verifierSandbox, settings, solveSeconds, controls },
      whatIsLost: () => null,
      candidateSha256: sha256,
      task: { id: project.id, version: project.version },
      projectDir: project.dir,
      solutionDir: project.solutionDir,
    });
  });
}
