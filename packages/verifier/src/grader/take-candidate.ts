// Makes of a candidate's folder the workspace that an agent would have left, had it made the same changes in a run.
import fs from "node:fs";
import path from "node:path";
import { RequestError } from "@astra/contract";
import type { Tree } from "@astra/contract/fs";
import { quietly } from "@astra/contract/internal";
import {
  copyTree,
  foldersAbove,
  hashTree,
  isInside,
  LITTER,
  layOver,
  lstatOf,
  systemPath,
} from "@astra/contract/internal/fs";
import { copyStartingState, readStartingState } from "#project/internal";
import { changesBetween } from "../diff/changes.js";
import type { Side } from "../diff/diff-trees.js";
import { copyPrepared } from "../prepared/copy-prepared.js";
import type { PreparedTree } from "../prepared/prepare.js";
import type { GradingContext } from "../project/context.js";
import { relocate } from "../relocate.js";
import { clearPath } from "../restore/copy-edits.js";

/** Reads the folder at the real path `dir`. Throws a `RequestError` if it cannot be a candidate as it is. */
export async function readCandidate({ project, root, signal }: GradingContext, dir: string): Promise<Side> {
  for (const [what, place] of Object.entries({ "the project": project.dir, "the output root": root })) {
    if (isInside(place, dir))
      throw new RequestError(`the candidate ${dir} holds ${what}. Name one candidate's own folder`);
  }
  const tree = await hashTree(dir, { exclude: [...project.exclude, ...LITTER], signal });
  const unread = tree.entries.find((entry) => entry.kind === "unreadable" && !entry.sparseDigest);
  if (unread) {
    throw new RequestError(
      `${path.join(dir, unread.path)} is part of a candidate and cannot be read. Give yourself read access`,
    );
  }
  return { dir, tree };
}

export interface Destination {
  /** A folder that does not exist yet. */
  dir: string;
  /** Where commands will see it. */
  seenAt: string;
  /** What setup made, if grading will not run it on the candidate. */
  preparedTree: PreparedTree | undefined;
}

/** Returns the task's own workspace, as it was read. */
export async function takeCandidate({ project, signal }: GradingContext, given: Side, to: Destination): Promise<Tree> {
  const { dir, seenAt, preparedTree } = to;
  const start = preparedTree ? await readStartingState(project, signal) : await copyStartingState(project, dir, signal);
  if (preparedTree) await copyPrepared(preparedTree, dir, { seenAt, signal });
  const changes = changesBetween(start, given.tree);
  for (const { path: file, after } of changes) {
    if (!after) await deleteAsIn(given.dir, dir, file);
  }
  // A `.git` that is no folder points at a repository elsewhere, so the task's own is kept.
  const git = path.join(given.dir, ".git");
  const hasRepository = lstatOf(git)?.isDirectory() ?? false;
  if (hasRepository) await clearPath(dir, ".git");
  const options = {
    exclude: [...project.exclude, ...LITTER, ...(hasRepository ? [] : ["/.git"])],
    keepLink: (link: string, target: string): string =>
      path.isAbsolute(target) && isInside(target, given.dir)
        ? path.relative(path.dirname(path.join(given.dir, link)), target) || "."
        : target,
  };
  if (preparedTree) {
    // What the candidate left alone stays as setup left it, and the rest is newer than all that setup built.
    const changed = new Set(changes.map((change) => change.path));
    const skip = start.entries
      .filter(({ kind, path: file }) => kind === "file" && !changed.has(file) && !/(^|\/)\.git\//.test(file))
      .map((entry) => path.join(given.dir, entry.path));
    await layOver(given.dir, dir, signal, { ...options, skip });
  } else {
    await copyTree(given.dir, dir, { ...options, signal });
  }
  relocate(given.tree, dir, given.dir, seenAt);
  return start;
}

/** Deletes a file in `dir`, and the folders above it that are then empty and that `model` lacks too. */
async function deleteAsIn(model: string, dir: string, file: string): Promise<void> {
  await clearPath(dir, file);
  for (const folder of foldersAbove(file).toReversed()) {
    if (!lstatOf(systemPath(`${model}/${folder}`))?.isDirectory())
      quietly(() => fs.rmdirSync(systemPath(`${dir}/${folder}`)));
  }
}
