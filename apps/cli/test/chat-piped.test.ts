import { execFile } from "node:child_process";
import fs from "node:fs";
import { runs } from "@astra/testkit";
import { expect, test } from "vitest";
import { BIN, KEY, Site } from "./site.js";

function piped(site, lines, ...args) {
  return new Promise((resolve) => {
    const options = { cwd: site.dir, env: site.env(), timeout: 60_000 };
    const child = execFile(process.execPath, [BIN, ...args], options, (_, stdout, stderr) =>
      resolve({ code: child.exitCode, stdout, stderr }),
    );
    child.stdin.on("error", () => {}).end(lines);
  });
}

const answers = () => ({ text: "Fine." });
const once = (command) => (request) => (request.turn === 0 ? runs(command) : answers());
const savedFiles = (site) =>
  fs
    .readdirSync(site.path("home/sessions"), { recursive: true })
    .filter((name) => /events|trajectory|^[^/]*json$/.test(name))
    .map((name) => site.path("home/sessions", name));

test("with no terminal and no gateway it names the variables", async () => {
  const { code, stderr } = await piped(new Site(), "Hello\n");
  expect(code).toBe(2);
  expect(stderr).toMatch(/request_error.*ASTRA_GATEWAY_BASE_URL.*ASTRA_GATEWAY_API_KEY/);
});

test.each([
  [["-m", "a,b"], "--model"],
  [["--reasoning", "low,high"], "--reasoning"],
  [["--steps", "many"], "--steps"],
  [["--cwd", "nowhere"], "--cwd"],
  [["--sandbox", "container"], "--sandbox"],
])("%j is refused before anything is saved", async (args, flag) => {
  const site = await new Site().serve(answers);
  const { code, stderr } = await piped(site, "Hello\n", ...args);
  expect([code, stderr.includes(flag), fs.existsSync(site.path("home"))]).toEqual([2, true, false]);
});

test("lines are messages and answers, and only replies go to stdout", async () => {
  const site = await new Site().write({ "sub/keep": "" }).serve(once("touch made"));
  const { code, stdout } = await piped(site, "\uFEFFGo\r\ny\r\n", "--cwd", "sub");
  expect([code, stdout, fs.existsSync(site.path("sub/made"))]).toEqual([0, "Fine.\n", true]);
  expect(site.requests[0]).toMatchObject({ model: "glm-5.2", last: "Go", body: { reasoning_effort: "medium" } });
});

test("a command that nobody approves does not run", async () => {
  const site = await new Site().serve(once("touch made"));
  expect([(await piped(site, "Go\n")).code, fs.existsSync(site.path("made"))]).toEqual([1, false]);
});

test("a gateway's failure is shown and the chat goes on", async () => {
  const site = await new Site().serve(({ index }) => (index ? answers() : { status: 401, message: "bad key" }));
  const { code, stdout, stderr } = await piped(site, "Go\n\n");
  expect([code, stdout, stderr]).toEqual([1, "Fine.\n", expect.stringContaining("bad key")]);
});

test("a chat that overflows goes on from a summary, and its journal keeps everything", async () => {
  const overflow = { status: 400, message: "maximum context length is 9 tokens", code: "context_length_exceeded" };
  const site = await new Site().serve(({ texts }) => (texts.length > 4 ? overflow : answers()));
  const { code, stdout } = await piped(site, "walrus\ntwo\nthree\n");
  expect([code, stdout]).toEqual([0, "Fine.\n".repeat(3)]);
  expect(site.requests.at(-1).texts.slice(1)).toEqual([expect.stringMatching(/^(?!.*walrus).*summary.*three$/s)]);
  const journal = savedFiles(site).find((file) => file.endsWith("events.jsonl"));
  expect(fs.readFileSync(journal, "utf8")).toContain('"content":"walrus"');
});

test("the key reaches no command, model or file, and a chat's files are private", async () => {
  const site = await new Site().write({ "AGENTS.md": KEY, leak: KEY }).serve(once("env; cat leak"));
  await piped(site, `My key is ${KEY}\n!echo ${KEY}\nSee?\n`, "--yes");
  expect(site.requests).toHaveLength(3);
  expect(site.requests[2].texts.join()).not.toMatch(new RegExp(`${KEY}|ASTRA_GATEWAY_API_KEY`));
  const files = savedFiles(site).map((file) => [
    fs.readFileSync(file, "utf8").includes(KEY),
    fs.statSync(file).mode & 0o777,
  ]);
  expect(files).toEqual(Array(3).fill([false, 0o600]));
});

test.each([
  ["UTF-16", Buffer.from("\uFEFFUse café.\r\nNo tabs.\r\n", "utf16le"), /Use café\.\nNo tabs\.$/, /Read AGENTS\.md/],
  ["too large", "x".repeat(300_000), /^(?!.*xxx)/s, /AGENTS\.md was not read: it is larger/],
])("an AGENTS.md that is %s", async (_, content, system, notice) => {
  const site = await new Site().write({ "AGENTS.md": content }).serve(answers);
  expect((await piped(site, "Go\n")).stderr).toMatch(notice);
  expect(site.requests[0].texts[0]).toMatch(system);
});

test("a chat in which nothing was said is not saved", async () => {
  const site = await new Site().serve(answers);
  expect([(await piped(site, "/cost\n")).code, fs.existsSync(site.path("home/sessions"))]).toEqual([0, false]);
});

test("a chat whose folder or journal is gone says so", async () => {
  const site = await new Site().write({ "sub/keep": "" }).serve(answers);
  const id = /--resume (\S+)/.exec((await piped(site, "Go\n", "--cwd", "sub")).stderr)[1];
  fs.renameSync(site.path("sub"), site.path("moved"));
  expect(await piped(site, "", "--resume", id)).toMatchObject({ code: 2, stderr: expect.stringContaining("--cwd") });
  expect((await piped(site, "More\n", "--resume", id, "--cwd", "moved")).code).toBe(0);
  fs.appendFileSync(site.path("home/sessions", id, "events.jsonl"), "junk\n");
  expect((await piped(site, "", "--resume", id)).stderr).toMatch(/events\.jsonl is damaged: line \d+/);
});
