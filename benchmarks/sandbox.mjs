// What a sandbox costs for each command and each run. Build first, then: node benchmarks/sandbox.mjs [IMAGE]
// Exits 1 if bubblewrap costs over 1 ms a command or 50 ms a run more than no sandbox.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { openShell, resolveSandbox } from "../packages/shell-env/dist/index.js";

const COMMANDS = 500;
const RUNS = 40;
const COMMAND = "seq 1 500";
const LIMITS = { timeoutSeconds: 60, maxOutputChars: 16_000 };

const [image] = process.argv.slice(2);
const root = fs.mkdtempSync(path.join(os.tmpdir(), "astra-benchmark-"));
const cwd = path.join(root, "run/workspace");
fs.mkdirSync(cwd, { recursive: true });
const env = { ...process.env, ASTRA_HOME: path.join(root, "home") };
const open = (sandbox) => openShell({ cwd, env, tag: root, sandbox, access: { hidden: [root, process.cwd()] } });

/** The median time of each job in ms. The jobs take turns, so that a busy moment slows them all alike. */
async function medians(rounds, jobs) {
  const times = jobs.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, job] of jobs.entries()) {
      const began = performance.now();
      await job();
      times[index].push(performance.now() - began);
    }
  }
  return times.map((each) => each.sort((a, b) => a - b)[rounds >> 1]);
}

async function runIn(shell) {
  const { exitCode, output } = await shell.run(COMMAND, LIMITS);
  if (exitCode !== 0) throw new Error(`${COMMAND} failed: ${output}`);
}

async function bareSpawn() {
  const child = spawn("bash", ["-c", COMMAND], { cwd, stdio: ["ignore", "pipe", "pipe"] });
  child.stdout.resume();
  await once(child, "close");
}

try {
  const kinds = ["none", "bubblewrap", ...(image ? ["container"] : [])];
  const sandboxes = [];
  for (const kind of kinds)
    sandboxes.push(await resolveSandbox({ kind, network: true, env: [], mounts: [], image }, { env }));
  const shells = await Promise.all(sandboxes.map(open));
  const [bare, ...perCommand] = await medians(COMMANDS, [
    bareSpawn,
    ...shells.map((shell) => () => runIn(shell)),
  ]).finally(() => Promise.all(shells.map((shell) => shell.close())));
  const perRun = await medians(
    RUNS,
    sandboxes.map((sandbox) => async () => (await open(sandbox)).close()),
  );

  const load = os.loadavg()[0].toFixed(1);
  console.log(`${os.availableParallelism()} x ${os.cpus()[0]?.model}, Node ${process.version}, load ${load}`);
  console.log(`spawn from Node  ${bare.toFixed(2)} ms a command`);
  for (const [index, kind] of kinds.entries()) {
    console.log(
      `${kind.padEnd(16)} ${perCommand[index].toFixed(2)} ms a command, ${perRun[index].toFixed(1)} ms a run`,
    );
  }
  if (perCommand[1] - perCommand[0] > 1 || perRun[1] - perRun[0] > 50) process.exitCode = 1;
} finally {
  fs.rmSync(root, { recursive: true, force: true });
}
