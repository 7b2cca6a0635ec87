import type { Tree } from "@astra/contract/fs";
import { copyTree, hashTree, LITTER } from "@astra/contract/internal/fs";
import { detachRepositories } from "./git/detach.js";
import type { Project } from "./types.js";

/** Anything but a folder is read as an empty one. */
const NO_FOLDER = "/dev/null";

export const sourceOf = ({ workspaceDir }: Project): string => workspaceDir ?? NO_FOLDER;
export const leftOutOf = ({ exclude, skip }: Project): { exclude: string[]; skip: readonly string[] } => ({
  exclude: [...exclude, ...LITTER],
  skip,
});

/** The task's tree, as `copyStartingState` would read it. */
export function readStartingState(project: Project, signal?: AbortSignal): Promise<Tree> {
  return hashTree(sourceOf(project), { ...leftOutOf(project), signal });
}

/** Makes in `to` the workspace that a run starts with, and returns the task's tree as it was read. */
export async function copyStartingState(project: Project, to: string, signal?: AbortSignal): Promise<Tree> {
  const tree = await copyTree(sourceOf(project), to, { ...leftOutOf(project), signal });
  await detachRepositories(sourceOf(project), tree, to, signal);
  return tree;
}
