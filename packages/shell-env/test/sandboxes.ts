import { execFileSync, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import type { CommandOptions, CommandResult, SandboxSettings } from "@astra/contract";
import { needProgram, tempDir } from "@astra/testkit";
import { afterAll, onTestFinished, type TestContext } from "vitest";
import { openShell, resolveSandbox, type Sandbox, type ShellOptions } from "../src/index.js";

export type Kind = Sandbox["kind"];

const IMAGE = `localhost/astra-test:${randomUUID()}`;
const PROGRAMS = "bash cat chmod env grep head ln ls mkdir rm setsid sh sleep touch tr yes".split(" ");
let imported = false;

afterAll(() => {
  if (imported) spawnSync("podman", ["rmi", "--force", IMAGE]);
});

/** An image of a few of this machine's own programs, so that no registry is needed. Node runs in it once mounted. */
function importImage(): void {
  const programs = PROGRAMS.map(
    (name) => ["/usr/bin", "/bin"].map((dir) => `${dir}/${name}`).find(fs.existsSync) ?? name,
  );
  const linked = execFileSync("ldd", [...programs, process.execPath], { encoding: "utf8" });
  const root = tempDir({ "tmp/.keep": "", "etc/passwd": "root:x:0:0::/root:/bin/bash\n", "root/.keep": "" });
  const copy = (from: string, to: string) => {
    fs.mkdirSync(path.dirname(path.join(root, to)), { recursive: true });
    fs.copyFileSync(from, path.join(root, to));
  };
  for (const library of new Set(linked.match(/\/\S+(?= \(0x)/g))) copy(library, library);
  for (const program of programs) copy(program, `bin/${path.basename(program)}`);
  // Images of one content would be one image, which the first test file to finish would remove.
  fs.writeFileSync(path.join(root, "name"), IMAGE);
  const input = execFileSync("tar", ["-C", root, "-c", "."], { maxBuffer: 2 ** 29 });
  execFileSync("podman", ["import", "--change", "ENV PATH=/bin", "-", IMAGE], { input, stdio: "pipe" });
  imported = true;
}

/** Settings for a kind of sandbox. Skips the test where that kind cannot work, except in CI. */
export function settingsFor(context: TestContext, kind: Kind, more: Partial<SandboxSettings> = {}): SandboxSettings {
  const settings = { kind, network: true, env: [], mounts: [], ...more };
  if (kind === "none") return settings;
  const program = needProgram(context, kind === "container" ? "podman" : "bwrap");
  const trial = kind === "container" ? ["info"] : ["--unshare-pid", "--ro-bind", "/", "/", "--proc", "/proc", "true"];
  if (!process.env.CI && !imported && (process.platform !== "linux" || spawnSync(program, trial).status !== 0)) {
    context.skip(`${program} does not work here`);
  }
  if (kind === "bubblewrap") return settings;
  if (!imported) importImage();
  return { image: IMAGE, ...settings, mounts: [process.execPath, ...settings.mounts] };
}

const resolved = new Map<string, Promise<Sandbox>>();

export function sandboxFor(context: TestContext, kind: Kind, more: Partial<SandboxSettings> = {}): Promise<Sandbox> {
  const settings = settingsFor(context, kind, more);
  const key = JSON.stringify(settings);
  const sandbox =
    resolved.get(key) ?? resolveSandbox(settings, { env: { ...process.env, ASTRA_CONTAINER_ENGINE: "podman" } });
  resolved.set(key, sandbox);
  return sandbox;
}

export interface TestShell {
  cwd: string;
  run(command: string, options?: Partial<CommandOptions>): Promise<CommandResult>;
  output(command: string): Promise<string>;
  close(): Promise<void>;
}

/** A shell in a new folder, closed when the test ends. */
export async function testShell(options: Partial<ShellOptions> = {}): Promise<TestShell> {
  const cwd = options.cwd ?? tempDir();
  const shell = await openShell({ env: process.env, tag: randomUUID(), ...options, cwd });
  onTestFinished(() => shell.close());
  const run: TestShell["run"] = (command, more) =>
    shell.run(command, { timeoutSeconds: 60, maxOutputChars: 16_000, ...more });
  return { cwd, run, output: async (command) => (await run(command)).output, close: shell.close };
}

const NOBODY = 65534;

/** For root only, and outside CI only with a Node that others may run, which one in root's home is not. */
export function canBecomeOrdinaryUser(): boolean {
  if (process.getuid?.() !== 0) return false;
  return Boolean(process.env.CI) || spawnSync(process.execPath, ["--version"], { uid: NOBODY }).status === 0;
}

/** Makes this test file's process an ordinary user's for good, with a home of its own. */
export function becomeOrdinaryUser(): void {
  const home = process.env.ASTRA_HOME ?? fs.mkdtempSync(path.join(os.tmpdir(), "astra-test-"));
  fs.chownSync(home, NOBODY, NOBODY);
  process.setgroups?.([]);
  process.setgid?.(NOBODY);
  process.setuid?.(NOBODY);
  Object.assign(process.env, {
    HOME: home,
    ASTRA_HOME: path.join(home, ".astra"),
    PATH: `${path.dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`,
  });
}

/** Holds a command back until Astra reads its output, for those that would otherwise race with their own start. */
export async function runOnceWatched(shell, command, options = {}) {
  const gate = `${shell.cwd}/watched`;
  const onOutput = () => fs.writeFileSync(gate, "");
  const result = await shell.run(`echo; until [ -e watched ]; do sleep 0.01; done; ${command}`, {
    ...options,
    onOutput,
  });
  fs.rmSync(gate, { force: true });
  return result;
}
