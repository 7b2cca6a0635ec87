// Astra's loop with a model and a shell of your own: `node dist/main.js FOLDER`.
// Ctrl-C cancels, and the same command goes on from there.
import fs from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";
import { type AgentEvent, type Approval, openingMessages, openSession, runAgent } from "@astra/agent-core";
import { DEFAULT_LIMITS } from "@astra/contract";
import { playbookModel } from "./model.js";
import { plainShell } from "./shell.js";

const task = "Write a greeting to greeting.txt.";
const limits = { ...DEFAULT_LIMITS, steps: 10 };
const folder = process.argv[2] ?? "session";
const workspace = path.join(folder, "workspace");
fs.mkdirSync(workspace, { recursive: true });

const cancel = new AbortController();
process.once("SIGINT", () => cancel.abort());
const input = createInterface({ input: process.stdin, signal: cancel.signal });
const answers = input[Symbol.asyncIterator]();

// These calls start a session or resume it, whichever the journal needs.
const session = openSession(path.join(folder, "events.jsonl"));
const messages = openingMessages({ mode: "run", task, limits });
session.begin({ id: "greeting", mode: "run", title: task, task, messages });
try {
  const [model, shell] = [playbookModel, plainShell(workspace)];
  const ending = await runAgent(session, { model, shell, limits, signal: cancel.signal, approve, onEvent });
  console.log(`${ending.exitStatus} after ${session.state.counters.steps} steps`);
  process.exitCode = ending.exitStatus === "Submitted" ? 0 : 1;
} finally {
  input.close();
  await session.close();
}

/** Asks before anything is removed, and lets all else run. */
async function approve(command: string): Promise<Approval> {
  if (!/\brm\b/.test(command)) return { kind: "run" };
  console.log(`Run "${command}"? [y/N]`);
  const { value: answer } = await answers.next();
  return answer === "y" ? { kind: "run" } : { kind: "decline", reason: "Keep the files." };
}

function onEvent(event: AgentEvent): void {
  if (event.type === "command_started") console.log(`$ ${event.command}`);
  if (event.type === "command_finished") console.log(`  ${event.ending}`);
  if (event.type === "command_declined") console.log("  declined");
}
