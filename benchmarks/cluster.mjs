// The cluster on one machine, with its own PostgreSQL. Build first, then: node benchmarks/cluster.mjs [--quick] [PART...]
// speed: exits 1 unless four workers are 3.5 times as fast as one. takeover: exits 1 unless every cell goes on in 90 s.
// size: what 100,000 waiting cells cost. With no PART it runs all three.
// --quick only shows that it works: it has far fewer cells, and so no target for speed.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import path from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { startPostgres } from "@astra/testkit/postgres";

const BIN = process.env.TEST_ASTRA_BIN ?? fileURLToPath(new URL("../apps/cli/dist/astra.js", import.meta.url));
const OTHER_HOST = ["--require", fileURLToPath(new URL("../apps/cli/test/preload/other-host.cjs", import.meta.url))];
const COMMANDS = ["echo done > state", "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"];
const PROJECT = `[project]\nid = "chore"\nversion = 1\ntype = "greenfield"
[verification]\nformat = "exit-code"\ncommand = "grep -q done $ASTRA_CANDIDATE_DIR/state"\n`;

const { values, positionals } = parseArgs({ options: { quick: { type: "boolean" } }, allowPositionals: true });
const CELLS = values.quick ? { speed: 8, queued: 2000, run: 20 } : { speed: 48, queued: 100_000, run: 200 };

const dir = fs.mkdtempSync(path.join(os.tmpdir(), "astra-benchmark-"));
fs.mkdirSync(path.join(dir, "task/.astra"), { recursive: true });
fs.writeFileSync(path.join(dir, "task/.astra/project.toml"), PROJECT);
fs.writeFileSync(path.join(dir, "task/instruction.md"), "Mark it as done.\n");
const postgres = await startPostgres();
const children = new Set();
const secondsSince = (began) => (performance.now() - began) / 1000;

async function until(condition, pauseMs = 100) {
  for (const began = performance.now(); !(await condition()); await sleep(pauseMs)) {
    if (secondsSince(began) > 300) throw new Error(`gave up waiting for ${condition}`);
  }
}

/** A database, an output root, and a gateway that answers each request once `wait` has resolved. */
async function openSite(wait) {
  const requests = [];
  const server = http.createServer(async (request, response) => {
    const { messages } = await json(request);
    const content = `\`\`\`bash\n${COMMANDS[messages.filter(({ role }) => role === "assistant").length]}\n\`\`\``;
    await wait(requests.push(performance.now()));
    const choices = [{ index: 0, delta: { content }, finish_reason: "stop" }];
    const chunk = JSON.stringify({ choices, usage: { prompt_tokens: 100, completion_tokens: 10 } });
    response.writeHead(200, { "content-type": "text/event-stream" }).end(`data: ${chunk}\n\ndata: [DONE]\n\n`);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const [url, root] = [await postgres.database(), fs.mkdtempSync(path.join(dir, "root-"))];
  const env = {
    PATH: process.env.PATH,
    ASTRA_HOME: path.join(dir, "home"),
    ASTRA_QUEUE_URL: url,
    ASTRA_GATEWAY_BASE_URL: `http://127.0.0.1:${server.address().port}/v1`,
  };
  const start = (args, node = []) => {
    const child = spawn(process.execPath, [...node, BIN, ...args], {
      cwd: dir,
      env,
      stdio: ["ignore", "ignore", "pipe"],
    });
    Object.assign(child, { log: "", ended: once(child, "close").finally(() => children.delete(child)) });
    child.stderr.on("data", (text) => {
      child.log += text;
    });
    children.add(child);
    return child;
  };
  return {
    requests,
    sql: (text) => postgres.sql(url, text),
    bench: (cells) => start(["bench", "--project", "task", "--bench-root", root, "-m", "m", "--repeat", `${cells}`]),
    async worker(width, node) {
      const worker = start(["worker", "-j", `${width}`], node);
      await until(() => worker.log.includes("Waiting for work"));
      return worker;
    },
  };
}

async function succeeds(child) {
  if ((await child.ended)[0] !== 0) throw new Error(child.log);
}

async function killChildren() {
  for (const child of children) child.kill("SIGKILL");
  await Promise.all([...children].map(({ ended }) => ended));
}

async function speed() {
  const times = [];
  for (const workers of [1, 4]) {
    const site = await openSite(() => sleep(2000));
    for (let count = 0; count < workers; count++) await site.worker(2);
    const began = performance.now();
    await succeeds(site.bench(CELLS.speed));
    times.push(secondsSince(began));
    console.log(`${workers} × -j 2, ${CELLS.speed} cells of two 2 s replies: ${times.at(-1).toFixed(1)} s`);
    await killChildren();
  }
  console.log(`four workers are ${(times[0] / times[1]).toFixed(2)} times as fast`);
  return values.quick || times[0] / times[1] >= 3.5;
}

async function takeover() {
  const cases = [
    ["SIGTERM", "another machine", OTHER_HOST],
    ["SIGKILL", "the same machine", []],
    ["SIGKILL", "another machine", OTHER_HOST],
    ["SIGSTOP", "the same machine", []],
  ];
  const measure = async ([signal, where, node]) => {
    const site = await openSite((number) => number === 2 && new Promise(() => {}));
    const [first, bench] = [await site.worker(1, node), site.bench(1)];
    await until(() => site.requests.length === 2);
    await site.worker(1);
    const began = performance.now();
    first.kill(signal);
    await until(() => site.requests.length === 3);
    await succeeds(bench);
    const seconds = (site.requests[2] - began) / 1000;
    console.log(`${signal} to a worker on ${where}: its cell's next model call came after ${seconds.toFixed(1)} s`);
    return seconds < 90;
  };
  return (await Promise.all(cases.map(measure))).every(Boolean);
}

async function size() {
  const site = await openSite(() => {});
  const memoryOf = async ({ pid }) => {
    const [kib] = await once(spawn("ps", ["-o", "rss=", "-p", `${pid}`]).stdout, "data");
    return `${Math.round(Number(kib) / 1024)} MiB`;
  };
  // A worker makes the tables that are counted below.
  const first = await site.worker(1);
  first.kill("SIGTERM");
  await first.ended;
  let began = performance.now();
  const bench = site.bench(CELLS.queued);
  await until(async () => Number(await site.sql("SELECT count(*) FROM astra_queue.job")) === CELLS.queued, 900);
  const stored = await site.sql("SELECT pg_size_pretty(pg_database_size(current_database()))");
  console.log(
    `${CELLS.queued} cells planned and queued in ${secondsSince(began).toFixed(0)} s; the database holds ${stored}`,
  );
  const worker = await site.worker(4);
  began = performance.now();
  await until(() => site.requests.length >= 2 * CELLS.run);
  const rate = CELLS.run / secondsSince(site.requests[0]);
  console.log(
    `a worker began after ${((site.requests[0] - began) / 1000).toFixed(1)} s, and ran ${rate.toFixed(1)} cells/s`,
  );
  console.log(`memory: the coordinator ${await memoryOf(bench)}, the worker ${await memoryOf(worker)}`);
  worker.kill("SIGTERM");
  bench.kill("SIGKILL");
  await worker.ended;
  return true;
}

const PARTS = { speed, takeover, size };
try {
  for (const name of positionals.length > 0 ? positionals : Object.keys(PARTS)) {
    if (!Object.hasOwn(PARTS, name)) throw new Error(`${name} is none of ${Object.keys(PARTS).join(", ")}`);
    if (!(await PARTS[name]())) process.exitCode = 1;
    await killChildren();
  }
} finally {
  await killChildren();
  await postgres.remove();
  fs.rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
}
