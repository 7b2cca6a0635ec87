import fs from "node:fs";
import path from "node:path";
import { tempDir } from "@astra/testkit";
import { expect, test } from "vitest";
import { manifestOf, ROOT, read, run, tarballOf } from "./user.js";

async function installGlobally(source) {
  const prefix = tempDir();
  await run(tempDir(), ["npm", "install", "--global", "--prefix", prefix, source]);
  return prefix;
}

async function expectWorkingCommand(prefix) {
  const dir = tempDir();
  const astra = (...args) => run(dir, [path.join(prefix, "bin/astra"), ...args]);
  expect(await astra("--version")).toBe(`${manifestOf().version}\n`);
  await astra("init", "task");
  await astra("check", "--project", "task", "--repeat", "1");
  await astra("bench", "--project", "task", "--agent", "reference,noop");
  const { leaderboard } = JSON.parse(await astra("report", "task/bench", "--json"));
  expect(leaderboard).toMatchObject([
    { displayKey: "reference", solveRate: 1 },
    { displayKey: "noop", solveRate: 0 },
  ]);
  expect(read(dir, "task/bench/report.html")).toContain("reference");

  const installed = path.join(prefix, "lib/node_modules");
  expect(fs.readdirSync(installed)).toEqual(["astra"]);
  expect(fs.readdirSync(path.join(installed, "astra"))).not.toContain("node_modules");
  const notices = read(installed, "astra/apps/cli/dist/THIRD-PARTY-NOTICES.txt");
  for (const name of ["commander", "preact", "undici", "zod"]) expect(notices).toContain(`==== ${name} `);
}

/** A repository of the files as they are now, so that what is not yet committed is tested too. */
async function repositoryOfWorkTree() {
  const dir = tempDir();
  const listed = await run(ROOT, ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
  for (const file of listed.split("\0")) {
    if (file && fs.existsSync(path.join(ROOT, file))) fs.cpSync(path.join(ROOT, file), path.join(dir, file));
  }
  const git = (...args) => run(dir, ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", ...args]);
  await git("init");
  await git("add", ".");
  await git("commit", "--quiet", "--no-gpg-sign", "--no-verify", "--message=All");
  return dir;
}

test("npm install -g of the tarball gives a working command", async () => {
  await expectWorkingCommand(await installGlobally(tarballOf()));
});

test("npm install -g of a git URL gives a working command", async () => {
  await expectWorkingCommand(await installGlobally(`git+file://${await repositoryOfWorkTree()}`));
});

test("the lockfile names no registry", () => {
  expect(read(ROOT, "pnpm-lock.yaml")).not.toMatch(/tarball:/);
});
