// A reviewer's throwaway copy: everything needed to run the work, and no way back into the user's folder.
import fs from "node:fs";
import path from "node:path";
import { errorCode } from "@astra/contract/internal";
import { copyTree, removeTree, systemPath } from "@astra/contract/internal/fs";
import { entriesOf, isInside, isWithinSize, realOrSame, statsOf } from "./files.js";
import { askGit } from "./git.js";
import { compareWithStart, treeOptions, type Work } from "./snapshot.js";

const WORTH_COPYING = { files: 2000, bytes: 32 * 1024 ** 2 };
/** Tools write to these inside a folder of dependencies, and make them if they are missing. */
const CACHE = /^\.(cache|tmp|vite.*)$/;

export interface ReviewCopy {
  patch: string;
  /** Relative paths whose contents are links to the originals. */
  lent: string[];
}

/** `mayLend` says that the originals will be read-only, so that a large ignored folder can be linked, not copied. */
export async function makeReviewCopy(work: Work, to: string, mayLend: boolean): Promise<ReviewCopy> {
  const { root } = work;
  const { ignored, patchTo } = await compareWithStart(work);
  const lent: string[] = [];
  for (const file of mayLend ? ignored : []) {
    const original = path.join(root, file);
    if (!work.skip.includes(original) && !(await isWithinSize(original, WORTH_COPYING))) lent.push(file);
  }
  await giveHistory(work, to);
  const keepLink = (file: string, target: string): string => retarget(root, file, target);
  const tree = await copyTree(root, to, { ...treeOptions(work, lent), keepLink });
  for (const file of lent) await lend(path.join(root, file), path.join(to, file));
  return { patch: await patchTo(to, tree), lent };
}

/** A repository of the copy's own that borrows the original's objects. A copied `.git` file would lead to the real one. */
async function giveHistory({ root, commands: { env } }: Work, to: string): Promise<void> {
  if (!fs.existsSync(path.join(root, ".git"))) return;
  const clone = ["clone", "--quiet", "--shared", "--no-checkout", "--template=", "--origin=origin", "--", root, to];
  const isCutOff =
    (await askGit(path.dirname(to), clone, env)).ok && (await askGit(to, ["remote", "remove", "origin"], env)).ok;
  // The work can be reviewed without its history.
  await (isCutOff ? askGit(to, ["read-tree", "HEAD"], env) : removeTree(to));
}

/** A link into the work leads into the copy, however it was spelled. Any other leads where it did. */
function retarget(root: string, file: string, target: string): string {
  const folder = path.dirname(path.join(root, file));
  const lexical = path.resolve(folder, target);
  const staysInside = isInside(path.normalize(path.join(path.dirname(file), target)));
  if (!path.isAbsolute(target) && staysInside) return target;
  const inside = [lexical, realOrSame(lexical)].find((place) => isInside(path.relative(root, place)));
  return inside === undefined ? lexical : path.relative(folder, inside) || ".";
}

/** The folder itself is real, so that tools can add to it. */
async function lend(original: string, copy: string): Promise<void> {
  try {
    if (!statsOf(original)?.isDirectory()) return fs.symlinkSync(systemPath(original), systemPath(copy));
    fs.mkdirSync(systemPath(copy));
    for (const { name } of await entriesOf(original)) {
      if (name === ".git" || CACHE.test(name)) continue;
      fs.symlinkSync(systemPath(path.join(original, name)), systemPath(path.join(copy, name)));
    }
  } catch (error) {
    // It lies in a folder that is read-only, or that was not copied.
    if (errorCode(error) !== "EACCES" && errorCode(error) !== "ENOENT") throw error;
  }
}
