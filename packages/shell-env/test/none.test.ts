import { spawn, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { text } from "node:stream/consumers";
import { markedSleep, tempDir } from "@astra/testkit";
import { expect, test } from "vitest";
import { endProcesses } from "../src/index.js";
import { tagId } from "../src/processes/marks.js";
import { psTable } from "../src/processes/ps-table.js";
import { sweep } from "../src/processes/sweep.js";
import { conformance, SETSID, until } from "./conformance.js";
import { hostArguments, startHost } from "./other-process.js";
import { runOnceWatched, settingsFor, testShell } from "./sandboxes.js";

conformance("none");

const HELPER = "$(ps -o ppid= -p $PPID)";
const isAlive = (pid: number) => /^[^Z]/.test(spawnPs(pid));
const spawnPs = (pid: number) => spawnSync("ps", ["-o", "state=", "-p", `${pid}`], { encoding: "utf8" }).stdout.trim();

test("the environment is the caller's, less what would steer bash", async () => {
  const dir = tempDir({ rc: "echo from rc; exit 9", ".bashrc": "echo from bashrc" });
  const controls = {
    BASH_ENV: `${dir}/rc`,
    SHELLOPTS: "errexit:xtrace",
    TMOUT: "1",
    "BASH_FUNC_read%%": "() { exit; }",
  };
  const shell = await testShell({
    env: { ...process.env, ...controls, HOME: dir, ENV: "production", IFS: "r", LC_ALL: "C" },
  });
  expect(await shell.output("false; echo $ENV $LC_ALL")).toBe("production C\n");
  const bare = await testShell({ env: { PATH: "/nowhere" } });
  expect(await bare.output("echo $PATH")).toBe("/nowhere\n");
});

test("a command gets the caller's SHELL, or else the login shell", async () => {
  const { PATH } = process.env;
  const given = await testShell({ env: { PATH, SHELL: "/my/shell" } });
  expect(await given.output("printenv SHELL")).toBe("/my/shell\n");
  expect(await (await testShell({ env: { PATH } })).output("printenv SHELL")).toMatch(/^\/.+\n$/);
});

test("a command's text is not on its shell's command line, where a search for a process would find it", async () => {
  expect(await (await testShell()).output("ps -o args= -p $$; : needle")).not.toContain("needle");
});

test("a command that kills or stops the helper gets a result, and a new helper takes over", async () => {
  const shell = await testShell();
  const [earlier, orphan] = [markedSleep(), markedSleep()];
  await shell.run(`${earlier.command} &`);
  expect(await runOnceWatched(shell, `sleep 0.2; kill -9 ${HELPER}; ${orphan.command}`)).toMatchObject({
    ending: "exited",
    exitCode: 137,
  });
  await until(() => !orphan.isRunning());
  expect((await shell.run(`kill -STOP ${HELPER}; sleep 50`, { timeoutSeconds: 1 })).ending).toBe("timed_out");
  process.kill(Number(await shell.output(`echo ${HELPER}`)), "SIGKILL");
  expect(await shell.output("echo once >> log; cat log")).toBe("once\n");
  expect(earlier.isRunning()).toBe(true);
  await shell.close();
  expect(earlier.isRunning()).toBe(false);
});

test("a workspace that was deleted and made again is found again", async () => {
  const shell = await testShell();
  await shell.run('rm -r "$PWD"');
  expect((await shell.run("true")).exitCode).toBe(1);
  fs.mkdirSync(shell.cwd);
  expect((await shell.run("touch file")).exitCode).toBe(0);
});

test("commands given at once run in order, and a listener that throws ends only its own", async () => {
  const shell = await testShell();
  const onOutput = () => {
    throw new Error("disk full");
  };
  const runs = [shell.run("sleep 0.1; echo 1 > f"), shell.run("echo; sleep 50", { onOutput }), shell.run("cat f")];
  expect(await Promise.allSettled(runs)).toMatchObject([
    {},
    { reason: { message: "disk full" } },
    { value: { output: "1\n" } },
  ]);
});

test("a command that ends while Astra is busy neither times out nor loses its background process", async () => {
  const [shell, daemon] = [await testShell(), markedSleep()];
  const stall = () => {
    fs.writeFileSync(`${shell.cwd}/go`, "");
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5000);
  };
  const command = `${daemon.command} & echo; until [ -e go ]; do sleep 0.01; done`;
  expect(await shell.run(command, { timeoutSeconds: 4, onOutput: stall })).toMatchObject({
    ending: "exited",
    exitCode: 0,
  });
  await shell.run("true");
  expect(daemon.isRunning()).toBe(true);
});

test("a gigabyte of output takes no more memory than a little", async (context) => {
  const peak = async (bytes: number) => {
    const job = { settings: settingsFor(context, "none"), cwd: tempDir(), tag: randomUUID() };
    return JSON.parse(await text(startHost({ ...job, command: `head -c ${bytes} /dev/zero` }).stdout as never));
  };
  const [small, large] = [await peak(10), await peak(2 ** 30)];
  expect(large.output).toContain(`${2 ** 30 - 1000} characters omitted`);
  expect(large.peakKb - small.peakKb).toBeLessThan(150_000);
});

test("the helper exits when Astra is killed", async (context) => {
  const [cwd, tag] = [tempDir({ pid: "" }), randomUUID()];
  context.onTestFinished(() => endProcesses(tag));
  const host = startHost({
    settings: settingsFor(context, "none"),
    cwd,
    tag,
    command: `echo ${HELPER} > pid; sleep 59`,
  });
  const helper = () => Number(fs.readFileSync(`${cwd}/pid`, "utf8"));
  await until(() => helper() > 0);
  expect(isAlive(helper())).toBe(true);
  host.kill("SIGKILL");
  await until(() => !isAlive(helper()));
});

test("closing ends the commands of an Astra that runs inside a command", async (context) => {
  const inner = markedSleep();
  const job = { settings: settingsFor(context, "none"), cwd: tempDir(), tag: randomUUID() };
  const [script, JOB] = hostArguments({ ...job, command: `${SETSID} ${inner.command} & sleep 59` });
  const shell = await testShell({ variables: { JOB } });
  await shell.run(`"${process.execPath}" "${script}" "$JOB" &`);
  await until(inner.isRunning);
  await shell.close();
  expect(inner.isRunning()).toBe(false);
});

test("a daemon started the moment before closing is ended too", async () => {
  const daemon = markedSleep();
  const once = async () => {
    const shell = await testShell();
    await shell.run(`${SETSID} env sh -c 'env env ${daemon.command} &' &`);
    await shell.close();
  };
  for (let round = 0; round < 10; round++) await Promise.all([once(), once(), once()]);
  expect(daemon.isRunning()).toBe(false);
});

test("the ps table finds a tag's processes, and only those", async () => {
  const [ours, theirs, tag] = [markedSleep(), markedSleep(), randomUUID()];
  await (await testShell({ tag })).run(`${SETSID} ${ours.command} &`);
  await (await testShell()).run(`${theirs.command} &`);
  await until(() => ours.isRunning() && theirs.isRunning());
  await sweep({ mark: tagId(tag), table: psTable() });
  expect([ours.isRunning(), theirs.isRunning()]).toEqual([false, true]);
});

test("a process that will not end is named", async (context) => {
  const child = spawn("sleep", ["59"], { detached: true });
  context.onTestFinished(() => void child.kill());
  const pid = child.pid as number;
  const stuck = { pid, group: pid, session: pid, started: "", marks: ["abc"] };
  // One look is enough to pass the deadline, so nothing is signalled twice.
  const table = { list: async () => ({ processes: [stuck], complete: true }), refresh: () => stuck };
  await expect(sweep({ mark: "abc", table, withinMs: 0 })).rejects.toThrow(`would not end within 0 s (${pid})`);
});
