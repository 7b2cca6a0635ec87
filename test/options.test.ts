// Slips that plain JavaScript lets a caller make, at each library's public entry.
import fs from "node:fs";
import path from "node:path";
import { strictServer, tempDir } from "@astra/testkit";
import { describe, expect, onTestFinished, test } from "vitest";
import * as core from "../packages/agent-core/src/index.js";
import * as bench from "../packages/bench/src/index.js";
import * as cluster from "../packages/cluster/src/index.js";
import { DEFAULT_LIMITS as limits, RequestError } from "../packages/contract/src/index.js";
import * as gateway from "../packages/gateway/src/index.js";
import * as importer from "../packages/import/src/index.js";
import * as project from "../packages/project/src/index.js";
import * as report from "../packages/report/src/index.js";
import * as shellEnv from "../packages/shell-env/src/index.js";

const { env } = process;
const LIBRARIES = { core, bench, cluster, gateway, importer, project, report, shellEnv };
const charge = { usage: null, cost: { source: "unknown", usd: null } };
const reply = { text: `\`\`\`bash\necho ${core.SUBMIT_MARKER}\n\`\`\``, truncated: false, charge };
const model = { id: "m", complete: async () => ({ kind: "reply", reply }) };
const shell = { run: async () => ({ ending: "exited", exitCode: 0, output: `${core.SUBMIT_MARKER}\n` }) };

function sessionAt(file = path.join(tempDir(), "events.jsonl")) {
  const session = core.openSession(file);
  onTestFinished(() => session.close());
  return session;
}

function begun(session = sessionAt(), more = {}) {
  const messages = core.openingMessages({ mode: "run", task: "One.", limits });
  session.begin({ id: "1", mode: "run", title: "", task: "One.", messages, ...more });
  return session;
}

async function withShell(options, use = () => {}) {
  const handle = await shellEnv.openShell({ cwd: tempDir(), env, tag: `${Math.random()}`, ...options });
  onTestFinished(() => handle.close());
  return use(handle);
}

const run = (more) => core.runAgent(begun(), { model, shell, limits, ...more });
const sandbox = (more) =>
  shellEnv.resolveSandbox({ kind: "none", network: true, env: [], mounts: [], ...more }, { env });
const modelAt = (baseUrl, options, settings = {}) => {
  const opened = gateway.createGateway({ baseUrl, apiKey: null, env, ...options });
  onTestFinished(() => opened.close());
  return opened.model("m", settings);
};
const uncalled = (options, settings) => modelAt("http://127.0.0.1/v1", options, settings);
const task = () =>
  tempDir({ ".astra/project.toml": '[project]\nid = "t"\ntype = "greenfield"\n', "instruction.md": "Do it." });
const plan = (more) => bench.planProjects({ dir: task(), overrides: { agents: ["noop"] }, ...more });
const overriding = (overrides) => plan({ overrides: { models: ["m"], ...overrides } });
const runPlan = async (edit, options = { env }) => bench.runBench(edit(await plan()), options);
const same = (value) => value;

test.each([
  [/^limits\.wallSeconds is missing.*DEFAULT_LIMITS/, () => run({ limits: { steps: 5 } })],
  [/^limits\.steps must be a whole number.*not -1/, () => run({ limits: { ...limits, steps: -1 } })],
  [/^limits\.maxSteps is no option\. Did you mean steps/, () => run({ limits: { ...limits, maxSteps: 5 } })],
  [/^limits\.wallSeconds is missing/, () => core.openingMessages({ mode: "run", task: "", limits: { steps: 5 } })],
  [/^mode must be one of .*not "agent"/, () => core.openingMessages({ mode: "agent", task: "", limits })],
  [/^task is missing/, () => core.openingMessages({ mode: "run", limits })],
  [/^template has an unknown/, () => core.openingMessages({ mode: "run", task: "", limits, template: "{{x}}" })],
  [/^mode: the journal .* another mode/, () => begun(begun(), { mode: "bench" })],
  [/^messages is missing/, () => begun(sessionAt(), { messages: undefined })],
  [/^file: the folder .* does not exist/, () => sessionAt(path.join(tempDir(), "runs/events.jsonl"))],
  [/^file: .* is a folder/, () => core.readSession(tempDir())],
  [/^session has not begun/, () => core.runAgent(sessionAt(), { model, shell, limits })],
  [/^state must be a session's state/, () => core.trajectoryOf(begun())],
  [/^model must be an object, not a string/, () => run({ model: "gpt" })],
  [/^shell must .*await it/, () => run({ shell: Promise.resolve(shell) })],
  [/^signal must be an AbortSignal/, () => run({ signal: new AbortController() })],
  [/answer of approve must be .*not false/, () => run({ approve: () => false })],
  [/answer of approve must be/, () => run({ approve: () => ({ kind: "deny" }) })],
  [/answer of mayCall must be an Ending.*promise/, () => run({ mayCall: async () => null })],
  [/^model\.complete\(\)\.kind is missing/, () => run({ model: { id: "m", complete: async () => "text" } })],
  [/^shell\.run\(\)\.ending is missing/, () => run({ shell: { run: async () => ({ stdout: "" }) } })],

  [/^settings\.kind must be one of auto, none, bubblewrap, container, not "docker"/, () => sandbox({ kind: "docker" })],
  [/^settings\.kind .*not "off"/, () => sandbox({ kind: "off" })],
  [/^settings\.network must be true or false/, () => sandbox({ network: "false" })],
  [/^settings\.disk must be a size/, () => sandbox({ disk: "lots" })],
  [/^sandbox must be what resolveSandbox gives/, () => withShell({ sandbox: { kind: "bubblewrap", network: false } })],
  [/^sandbox must .*await it/, () => withShell({ sandbox: sandbox() })],
  [/^access\.hidden must be an array/, () => withShell({ access: { hidden: "/secret" } })],
  [/^secerts is no option\. Did you mean secrets/, () => withShell({ secerts: ["x"] })],
  [/^sanbox is no option\. Did you mean sandbox/, () => withShell({ sanbox: "none" })],
  [/^tag is missing/, () => withShell({ tag: undefined })],
  [/^maxOutputChars is missing/, () => withShell({}, (opened) => opened.run("true", { timeoutSeconds: 5 }))],
  [/^timeout is no option/, () => withShell({}, (opened) => opened.run("true", { timeout: 5, maxOutputChars: 9 }))],

  [/^baseURL is no option\. Did you mean baseUrl/, () => modelAt(undefined, { baseURL: "http://127.0.0.1/v1" })],
  [/^options must be an object, not a string$/, () => gateway.createGateway("http://me:secret@127.0.0.1")],
  [/^protocol must be one of/, () => uncalled({ protocol: "anthropic" })],
  [/^prices\.m\.input is missing/, () => uncalled({ prices: { m: { prompt: 1, completion: 2 } } })],
  [/^prices must be a plain object, not a Map/, () => uncalled({ prices: new Map([["m", { input: 1, output: 2 }]]) })],
  [/^settings\.maxRetries must be a whole number/, () => uncalled({}, { maxRetries: -1 })],
  [/^settings\.max_tokens is no option/, () => uncalled({}, { max_tokens: 5 })],
  [/^signal is missing/, () => uncalled().complete([], {})],
  [/^config is missing/, () => gateway.resolveAccess({ env })],
  [/^No gateway is set\..*apiKey in config\.$/, () => gateway.resolveAccess({ env: {}, config: {} })],

  [/^dir: .* does not exist/, () => project.loadSuite(path.join(tempDir(), "gone"))],
  [/^project must .*await it/, () => project.resolveSettings(project.loadProject(task()))],
  [/^overrides\.repeat must be a whole number, 1 or more, not 0/, () => overriding({ repeat: 0 })],
  [/^overrides\.sandbox must be one of .*"docker"/, () => overriding({ sandbox: "docker" })],
  [/^overrides\.budget is no option\. Did you mean budgetUsd/, () => overriding({ budget: 5 })],
  [/^budgetUsd is no option of the request\. Move it into overrides/, () => plan({ budgetUsd: 5 })],
  [/Name one with overrides\.models/, () => plan({ overrides: {} })],
  [/^tasks "x" matches no task/, () => plan({ tasks: ["x"] })],
  [/^task is no option\. Did you mean tasks/, () => plan({ task: "t" })],
  [/^plan must .*await it/, () => bench.runBench(plan(), { env })],
  [/^plan\.concurrency must be/, () => runPlan((made) => ({ ...made, concurrency: 0 }))],
  [
    /^plan\.cells\.0\.repeatIndex must be a whole number, 1 or more, not 0/,
    () => runPlan((made) => ({ ...made, cells: [{ ...made.cells[0], repeatIndex: 0 }] })),
  ],
  [/^env is missing/, () => runPlan(same, {})],
  [/^resultFile .* does not exist/, () => runPlan(same, { env, resultFile: path.join(tempDir(), "gone/r.json") })],
  [/^overrides\.repeat must/, () => bench.checkProjects({ dir: task(), overrides: { repeat: 0 } }, { env })],
  [/^queueUrl is not a PostgreSQL URL/, async () => cluster.runOnQueue(await plan(), { env, queueUrl: "x" })],
  [/^concurrency must/, () => cluster.runWorker({ env, queueUrl: "x", signal: AbortSignal.abort(), concurrency: 0 })],

  [/^runs must be an array/, () => report.summarize({ root: "", runs: [] })],
  [/^format: "csv" is no format/, () => report.exportRuns(tempDir(), [], { format: "csv", out: "x" })],
  [/^ps\.1 must be a number from 0 to 1, not NaN/, () => report.holm([0.5, Number.NaN])],
  [/^pairs\.0 must be a pair/, () => report.comparePaired([{ solved: 1, graded: 1 }])],
  [/^testCommand is missing/, () => importer.importGit(tempDir(), { out: tempDir(), last: 1 })],
  [/^commits must be an array/, () => importer.importGit(tempDir(), { out: "x", commits: "HEAD", testCommand: "t" })],
  [/^skipUnsupported is only/, () => importer.importTasks("exercism", "x", { out: "x", skipUnsupported: true })],
])("%s", async (message, call) => {
  const error = await (async () => call())().catch(same);
  expect(error).toBeInstanceOf(RequestError);
  expect(error.message).toMatch(message);
  expect(error.message).not.toMatch(/(^|\s)--(?!junitxml)[a-z]|config\.json/);
});

describe.each(Object.entries(LIBRARIES))("every function of %s", (_, library) => {
  const functions = Object.entries(library).filter(
    ([name, value]) => typeof value === "function" && /^[a-z]/.test(name),
  );
  test.each(functions)("%s refuses a call with no arguments, or with a number", async (_, call) => {
    await expect((async () => call())()).rejects.toThrow(RequestError);
    await expect((async () => call(7, 7, 7, 7))()).rejects.toThrow(RequestError);
  });
});

test("a finished journal refuses another task, and still answers for its own under any id", async () => {
  const file = path.join(tempDir(), "events.jsonl");
  await core.runAgent(begun(sessionAt(file)), { model, shell, limits });
  const before = fs.readFileSync(file, "utf8");
  expect(() => begun(sessionAt(file), { task: "Two." })).toThrow(/^task: the journal .* another task/);
  const again = await core.runAgent(begun(sessionAt(file), { id: "2" }), { model, shell, limits });
  expect([again.exitStatus, fs.readFileSync(file, "utf8")]).toEqual(["Submitted", before]);
});

test("loose calls that gave the right result still do", async () => {
  const wide = { limits: { ...limits, note: "" }, approve: () => true, mayCall: () => false, signal: null, name: "" };
  expect(await run(wide)).toMatchObject({ exitStatus: "Submitted" });
  expect(await shellEnv.resolveSandbox({ kind: "none", network: true }, {})).toMatchObject({ kind: "none" });
  const echoed = withShell({ variables: { N: 1 } }, (opened) => opened.run("echo $N", { maxOutputChars: Infinity }));
  expect((await echoed).output).toBe("1\n");
  const overrides = { reasoning: ["High"], repeat: "2", variants: undefined, maxTokens: null, concurrency: Infinity };
  expect((await overriding(overrides)).cells.map(({ reasoning }) => reasoning)).toEqual(["High", "High"]);

  const { url } = await strictServer(() => ({ text: "Hi." }));
  const bare = modelAt(url, { apiKey: undefined, env: undefined }, { maxRetries: "1" });
  const outcome = await bare.complete([{ role: "user", content: "Hi." }], { signal: AbortSignal.timeout(60_000) });
  expect(outcome.reply.text).toBe("Hi.");
});

test("advice in an outcome names options too", async () => {
  const { url } = await strictServer(() => ({}), "right");
  const refused = await run({ model: modelAt(url, { apiKey: "wrong-key" }) });
  expect(refused.error).toMatch(/check apiKey\)/);
  const usage = { prompt: 1, completion: 1, cached: 0, cacheWrite: 0, reasoning: 0 };
  const unpriced = { ...reply, text: "Hm.", charge: { ...charge, usage } };
  const stopped = await run({
    model: { id: "m", complete: async () => ({ kind: "reply", reply: unpriced }) },
    limits: { ...limits, costUsd: 1 },
  });
  expect(stopped.error).toContain(`set "prices" for this model in its gateway's options`);
});
