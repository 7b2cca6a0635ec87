import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { buffer, text } from "node:stream/consumers";
import { errorCode } from "@astra/contract/internal";

/** An agent can edit a repository's hooks and settings, and must not get a program run through them. */
export const NO_HOOKS = ["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"];

export type GitAnswer = { ok: true; bytes: Buffer; text: string } | { ok: false; complaint: string };

/** Runs a short git command that leaves the user's repository as it is. */
export async function askGit(dir: string, args: readonly string[], env: NodeJS.ProcessEnv): Promise<GitAnswer> {
  // Detached, so that Ctrl-C at the terminal reaches only Astra, which then stops in good order.
  const git = spawn("git", ["-C", dir, ...NO_HOOKS, ...args], {
    env: { ...env, GIT_OPTIONAL_LOCKS: "0" },
    stdio: ["ignore", "pipe", "pipe"],
    detached: true,
  });
  try {
    await once(git, "spawn");
  } catch (error) {
    if (errorCode(error) === "ENOENT") return { ok: false, complaint: "git is not on PATH" };
    throw error;
  }
  const [bytes, complaints] = await Promise.all([buffer(git.stdout), text(git.stderr), once(git, "close")]);
  // That is no answer: it would pass for "not a repository".
  if (git.signalCode) throw new Error(`git was stopped by ${git.signalCode}`);
  if (git.exitCode !== 0) return { ok: false, complaint: complaints.trim().split("\n")[0] ?? "" };
  return { ok: true, bytes, text: bytes.toString().replace(/\n$/, "") };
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
