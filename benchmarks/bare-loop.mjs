// The floor for any harness: post the history, spawn bash, append one synced line. It has no other feature.
import { spawn } from "node:child_process";
import fs from "node:fs";
import http from "node:http";

const { url, task, runs, width, out } = JSON.parse(process.argv[2]);

function textOf(stream) {
  return new Promise((resolve, reject) => {
    let text = "";
    stream.setEncoding("utf8").on("data", (chunk) => {
      text += chunk;
    });
    stream.on("end", () => resolve(text)).on("error", reject);
  });
}

async function ask(history) {
  const response = await new Promise((resolve, reject) => {
    const request = http.request(`${url}/chat/completions`, { method: "POST" }, resolve);
    request.on("error", reject).end(`{"model":"scripted","messages":[${history}]}`);
  });
  return JSON.parse(await textOf(response)).choices[0].message;
}

async function run(name) {
  const log = fs.openSync(`${out}/${name}.jsonl`, "a");
  // Each message is turned into JSON once.
  const history = [JSON.stringify({ role: "user", content: task })];
  for (;;) {
    const reply = await ask(history);
    const command = reply.content.split("\n").at(-2);
    const output = await textOf(spawn("bash", ["-c", command], { stdio: ["ignore", "pipe", "inherit"] }).stdout);
    const step = [reply, { role: "user", content: output }].map((message) => JSON.stringify(message));
    history.push(...step);
    fs.writeSync(log, `[${step}]\n`);
    fs.fdatasyncSync(log);
    if (output.startsWith("COMPLETE_TASK")) return fs.closeSync(log);
  }
}

fs.mkdirSync(out);
const queue = Array(runs).keys();
await Promise.all(
  Array.from({ length: width }, async () => {
    for (const name of queue) await run(name);
  }),
);
