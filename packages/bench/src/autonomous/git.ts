import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { errorCode } from "@astra/contract";

/** An agent can edit a repository's hooks and settings, and must not get a program run through them. */
export const NO_HOOKS = ["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"];

export type GitAnswer = { ok: true; bytes: Buffer; text: string } | { ok: false; complaint: string };

/** Runs a short git command that leaves the user's repository as it is. */
export function askGit(dir: string, args: readonly string[], env: NodeJS.ProcessEnv): Promise<GitAnswer> {
  const options = { env: { ...env, GIT_OPTIONAL_LOCKS: "0" }, encoding: "buffer", maxBuffer: 2 ** 30 } as const;
  return new Promise((resolve, reject) => {
    execFile("git", ["-C", dir, ...NO_HOOKS, ...args], options, (error, bytes, stderr) => {
      // Ctrl-C reaches git too, and that is no answer: it would pass for "not a repository".
      if (error?.signal) reject(new Error(`git was stopped by ${error.signal}`));
      else if (errorCode(error) === "ENOENT") resolve({ ok: false, complaint: "git is not on PATH" });
      else if (error) resolve({ ok: false, complaint: stderr.toString().trim().split("\n")[0] ?? "" });
      else resolve({ ok: true, bytes, text: bytes.toString().replace(/\n$/, "") });
    });
  });
}

export interface Checkout {
  root: string;
  /** The repository's own folder, which all its worktrees share. */
  commonDir: string;
}

/** The checkout that `dir` is in, or why git finds none. */
export async function checkoutOf(dir: string, env: NodeJS.ProcessEnv): Promise<Checkout | string> {
  const [root, common] = await Promise.all([
    askGit(dir, ["rev-parse", "--show-toplevel"], env),
    askGit(dir, ["rev-parse", "--git-common-dir"], env),
  ]);
  if (!root.ok) return root.complaint;
  if (!common.ok) return common.complaint;
  return { root: fs.realpathSync(root.text), commonDir: fs.realpathSync(path.resolve(dir, common.text)) };
}
