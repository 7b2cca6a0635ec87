import { type ChildProcess, spawn } from "node:child_process";
import { fileURLToPath } from "node:url";
import type { SandboxSettings } from "@astra/contract";
import { tempDir } from "@astra/testkit";
import { buildSync } from "esbuild";
import { onTestFinished } from "vitest";

const contents = `
import { openShell, resolveSandbox } from "../src/index.js";
const { settings, cwd, tag, command } = JSON.parse(process.argv[2]);
const env = { ...process.env, ASTRA_CONTAINER_ENGINE: "podman" };
const shell = await openShell({ cwd, tag, env, sandbox: await resolveSandbox(settings, { env }) });
const { output } = await shell.run(command, { timeoutSeconds: 0, maxOutputChars: 1000 });
await shell.close();
console.log(JSON.stringify({ output, peakKb: process.resourceUsage().maxRSS }));`;

const bundle = buildSync({
  stdin: { contents, resolveDir: fileURLToPath(new URL(".", import.meta.url)) },
  banner: { js: 'const require = (await import("node:module")).createRequire(import.meta.url);' },
  bundle: true,
  platform: "node",
  format: "esm",
  conditions: ["astra-source"],
  write: false,
}).outputFiles[0].text;

interface Job {
  settings: SandboxSettings;
  cwd: string;
  tag: string;
  command: string;
}

/** The arguments for a Node process that runs one command in a shell, as Astra would. */
export function hostArguments(job: Job): string[] {
  return [`${tempDir({ "host.mjs": bundle })}/host.mjs`, JSON.stringify(job)];
}

export function startHost(job: Job): ChildProcess {
  const child = spawn(process.execPath, hostArguments(job), { stdio: ["ignore", "pipe", "inherit"] });
  onTestFinished(() => void child.kill("SIGKILL"));
  return child;
}
