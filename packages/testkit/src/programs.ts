import { spawnSync } from "node:child_process";
import { randomInt } from "node:crypto";
import type { TestContext } from "vitest";

/** The path of a program that a test needs. Without it the test skips, except in CI, where it fails. */
export function needProgram({ skip }: Pick<TestContext, "skip">, name: string): string {
  const found = spawnSync("bash", ["-c", 'command -v -- "$1"', "bash", name], { encoding: "utf8" }).stdout.trim();
  if (found) return found;
  if (process.env.CI) throw new Error(`${name} is not installed, and CI runs every test`);
  return skip(`${name} is not installed`);
}

/** A `sleep` that ends by itself within a minute, and that can be told from every other process. */
export function markedSleep(): { command: string; isRunning: () => boolean } {
  const command = `sleep 59.${randomInt(1e9, 1e10)}`;
  const commandLines = (): string[] => spawnSync("ps", ["-Ao", "args="], { encoding: "utf8" }).stdout.split("\n");
  return { command, isRunning: () => commandLines().some((line) => line.trim() === command) };
}
