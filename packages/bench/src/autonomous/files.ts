// Looking at a user's files, which may be missing or unreadable at any moment.
import fs from "node:fs";
import path from "node:path";
import { systemPath } from "@astra/contract/internal/fs";

export function isInside(relative: string): boolean {
  return relative !== ".." && !relative.startsWith("../");
}

/** As much of the path resolved as exists. */
export function realOrSame(file: string): string {
  try {
    return fs.realpathSync(file);
  } catch {
    return path.join(realOrSame(path.dirname(file)), path.basename(file));
  }
}

/** `a/b/c` lies below `a` and `a/b`. */
export function foldersAbove(file: string): string[] {
  return [...file.matchAll(/\//g)].map(({ index }) => file.slice(0, index));
}

export async function entriesOf(dir: string): Promise<fs.Dirent[]> {
  return fs.promises.readdir(systemPath(dir), { withFileTypes: true }).catch(() => []);
}

/** Whether a file or folder is within these bounds. It stops looking as soon as it is not. */
export async function isWithinSize(
  top: string,
  most: { files: number; bytes: number },
  skip: ReadonlySet<string> = new Set(),
): Promise<boolean> {
  const files = [top];
  let bytes = 0;
  for (const file of files) {
    const stats = statsOf(file);
    if (stats?.isFile()) bytes += stats.size;
    for (const { name } of stats?.isDirectory() ? await entriesOf(file) : []) {
      if (name !== ".git" && !skip.has(path.join(file, name))) files.push(path.join(file, name));
    }
    if (bytes > most.bytes || files.length > most.files) return false;
  }
  return true;
}

export function statsOf(file: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(systemPath(file));
  } catch {
    return undefined;
  }
}
