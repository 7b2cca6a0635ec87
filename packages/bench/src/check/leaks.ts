import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import type { TreeEntry } from "@astra/contract/fs";
import { hashTree, LITTER } from "@astra/contract/internal/fs";
import type { Project } from "@astra/project";
import { real } from "../plan/find-run.js";

type FileEntry = Extract<TreeEntry, { kind: "file" }>;

/** A file this small is read, to see whether it says anything. */
const SMALL_BYTES = 64;

/** Each way in which an agent could read the verifier or the solution from its workspace, as a sentence. */
export async function findLeaks({ dir, workspaceDir, solutionDir, exclude, skip }: Project): Promise<string[]> {
  if (workspaceDir === null) return [];
  const { entries } = await hashTree(workspaceDir, { exclude: [...exclude, ...LITTER], skip });
  const visible = entries.filter(isFile);
  const digestAt = new Map(visible.map((file) => [file.path, file.digest]));
  const verifierDir = real(path.join(dir, "verifier"));
  // A solution may be a whole copy of the workspace. The files that it leaves as they were give nothing away.
  // Its script is never one of those: it is run, not copied over the workspace.
  const solving = (await filesOf(solutionDir)).filter(
    (file) => file.path === "solve.sh" || digestAt.get(file.path) !== file.digest,
  );
  const hidden = [...(await filesOf(verifierDir)), ...solving];
  const hiddenByDigest = new Map(hidden.map((file) => [file.digest, file.fullPath]));
  const name = (file: string): string => path.relative(dir, file);

  const copies = visible.flatMap(({ path: file, digest }) => {
    const original = hiddenByDigest.get(digest);
    return original ? [`${name(path.join(workspaceDir, file))} is a copy of ${name(original)}`] : [];
  });
  const links = entries.flatMap((entry) => {
    if (entry.kind !== "link") return [];
    const link = path.join(workspaceDir, entry.path);
    const target = real(link);
    const reached = [verifierDir, solutionDir].find((secret) => secret && `${target}/`.startsWith(`${secret}/`));
    return reached ? [`${name(link)} is a link to ${name(target)}`] : [];
  });
  const hasHistory = entries.some((entry) => entry.path.startsWith(".git/"));
  const committed = hasHistory
    ? inGitHistory(
        workspaceDir,
        hidden.map(({ fullPath }) => fullPath),
      )
    : [];
  return [...copies, ...links, ...committed.map((file) => `the workspace's git history holds ${name(file)}`)];
}

const isFile = (entry: TreeEntry): entry is FileEntry => entry.kind === "file";

/** Blank files, such as `__init__.py`, are all alike and are left out. */
async function filesOf(dir: string | null): Promise<(FileEntry & { fullPath: string })[]> {
  if (dir === null) return [];
  return (await hashTree(dir, { exclude: LITTER })).entries
    .filter(isFile)
    .map((file) => ({ ...file, fullPath: path.join(dir, file.path) }))
    .filter(({ size, fullPath }) => size > SMALL_BYTES || fs.readFileSync(fullPath, "utf8").trim() !== "");
}

function inGitHistory(workspaceDir: string, files: string[]): string[] {
  const git = (input: string, ...args: string[]): string[] =>
    (
      spawnSync("git", ["--git-dir", path.join(workspaceDir, ".git"), ...args], { input, encoding: "utf8" }).stdout ??
      ""
    ).split("\n");
  const ids = git(files.join("\n"), "hash-object", "--no-filters", "--stdin-paths");
  const found = git(ids.join("\n"), "cat-file", "--batch-check");
  return files.filter((_, index) => found[index]?.includes(" blob "));
}
