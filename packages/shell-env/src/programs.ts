import fs from "node:fs";
import path from "node:path";

/** The absolute folders on PATH. A relative one would name a different place for each command. */
export function searchPath(env: NodeJS.ProcessEnv): string[] {
  return (env.PATH ?? "").split(":").filter((folder) => path.isAbsolute(folder));
}

export function findProgram(name: string, env: NodeJS.ProcessEnv): string | undefined {
  return searchPath(env)
    .map((folder) => path.join(folder, name))
    .find(isProgram);
}

/** The user's own bash, which on macOS may be far newer than the system's. */
export function findBash(env: NodeJS.ProcessEnv): string {
  return findProgram("bash", env) ?? "/bin/bash";
}

function isProgram(file: string): boolean {
  try {
    const stats = fs.statSync(file, { throwIfNoEntry: false });
    return stats?.isFile() === true && (stats.mode & 0o111) !== 0;
  } catch {
    return false;
  }
}
