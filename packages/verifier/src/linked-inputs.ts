import fs from "node:fs";
import path from "node:path";
import type { Job } from "./job.js";

const MAX_FOLDERS = 10_000;

/**
 * The task's own links that lead out of the project, at its top or anywhere in `verifier/`. This is how the tasks of a
 * suite share grading code, and a sandbox has to show the verifier what they lead to.
 */
export function linkedInputs({ projectDir, solutionDir, protectedDirs }: Job): string[] {
  const mustStayHidden = (real: string): boolean =>
    isWithin(real, solutionDir) || [projectDir, ...protectedDirs].some((dir) => isWithin(dir, real));
  const links: string[] = [];
  const folders = new Set([projectDir]);
  for (const folder of folders) {
    for (const entry of entriesOf(folder)) {
      const file = path.join(folder, entry.name);
      const real = entry.isSymbolicLink() ? realPath(file) : file;
      if (real === undefined || mustStayHidden(real)) continue;
      if (entry.isSymbolicLink() && !isWithin(real, projectDir)) links.push(file);
      const isVerifiers = folder !== projectDir || entry.name === "verifier";
      if (isVerifiers && !entry.isFile() && folders.size < MAX_FOLDERS) folders.add(real);
    }
  }
  return links;
}

function isWithin(file: string, folder: string): boolean {
  return `${file}/`.startsWith(folder === "/" ? folder : `${folder}/`);
}

function realPath(file: string): string | undefined {
  return fs.existsSync(file) ? fs.realpathSync.native(file) : undefined;
}

function entriesOf(folder: string): fs.Dirent[] {
  try {
    return fs.readdirSync(folder, { withFileTypes: true });
  } catch {
    // A file, or a folder that the verifier could not read either.
    return [];
  }
}
