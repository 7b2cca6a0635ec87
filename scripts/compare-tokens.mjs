// Runs Astra on a llama.cpp server, directly or through a proxy, and compares its token totals with counts that the
// server gives by other routes than a reply's usage. The server needs --metrics, and no other client meanwhile.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

const [server, command, ...args] = process.argv.slice(2);
if (!command) {
  console.error("Usage: node scripts/compare-tokens.mjs LLAMA_URL astra --base-url URL -m MODEL -t TASK [FLAGS]");
  process.exit(2);
}

async function ask(endpoint, body) {
  // The server closes idle connections while this process is blocked on Astra.
  const request = { headers: { connection: "close" }, ...(body && { method: "POST", body: JSON.stringify(body) }) };
  const response = await fetch(new URL(endpoint, server), request);
  if (!response.ok) throw new Error(`${endpoint} answered ${response.status}: ${await response.text()}`);
  return response;
}

async function counters() {
  const text = await (await ask("/metrics")).text();
  const read = (name) => Number(new RegExp(`^llamacpp:${name} (\\S+)`, "m").exec(text)?.[1]);
  return { evaluated: read("prompt_tokens_total"), predicted: read("tokens_predicted_total") };
}

/** The sum, over the replies, of the history before each, by the server's own template and tokenizer. */
async function promptTokens(messages) {
  let total = 0;
  for (const [index, { role }] of messages.entries()) {
    if (role !== "assistant") continue;
    const { prompt } = await (await ask("/apply-template", { messages: messages.slice(0, index) })).json();
    total += (await (await ask("/tokenize", { content: prompt, add_special: true })).json()).tokens.length;
  }
  return total;
}

function runAstra() {
  const dir = fs.mkdtempSync(path.join(os.tmpdir(), "astra-compare-"));
  const root = path.join(dir, "bench");
  const env = { ...process.env, ASTRA_HOME: path.join(dir, "home") };
  const { status, error } = spawnSync(command, [...args, "--bench-root", root], { env, stdio: "inherit" });
  if (status !== 0) throw error ?? new Error(`Astra exited with ${status}`);
  const cells = Object.values(JSON.parse(fs.readFileSync(path.join(root, "benchmark.json"), "utf8")).cells);
  return cells.map(({ runPath }) => JSON.parse(fs.readFileSync(path.join(root, runPath, "trajectory.json"), "utf8")));
}

const before = await counters();
const runs = runAstra();
const after = await counters();

const sum = (values) => values.reduce((total, value) => total + value, 0);
const astra = (name) => sum(runs.map(({ info }) => info.tokens[name]));
const prompt = sum(await Promise.all(runs.map(({ messages }) => promptTokens(messages))));
const rows = {
  prompt: { astra: astra("prompt"), server: prompt },
  cached: { astra: astra("cached"), server: prompt - (after.evaluated - before.evaluated) },
  completion: { astra: astra("completion"), server: after.predicted - before.predicted },
};
console.table(rows);
for (const { info } of runs) console.log(`${info.n_calls} calls, ${info.cost.usd} USD (${info.cost.source})`);
const agree = astra("prompt") > 0 && Object.values(rows).every((row) => row.astra === row.server);
console.log(agree ? "The totals are equal." : "The totals differ.");
process.exitCode = agree ? 0 : 1;
