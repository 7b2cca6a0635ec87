import { execFile } from "node:child_process";
import fs from "node:fs";
import { promisify } from "node:util";
import { commands, needProgram } from "@astra/testkit";
import { expect, test } from "vitest";
import { BIN, Site, SOLVE } from "./site.js";

test("a disk that really fills up interrupts the run, which goes on once there is room", async (context) => {
  const bwrap = needProgram(context, "bwrap");
  const site = new Site().project();
  await site.serve(commands(`cat /dev/zero > ${site.root}/ballast`, SOLVE));
  fs.mkdirSync(site.root);
  // The small file system lasts only as long as this one shell.
  const script = `"$@"; echo "first: $?"; rm ${site.root}/ballast; "$@"; echo "second: $?"; cat ${site.root}/metrics.csv`;
  const mount = ["--dev-bind", "/", "/", "--size", `${8 * 1024 * 1024}`, "--tmpfs", site.root];
  const astra = [process.execPath, BIN, ...site.benchArgs("--sandbox", "none")];
  const { stdout, stderr } = await promisify(execFile)(bwrap, [...mount, "bash", "-c", script, "bash", ...astra], {
    env: site.env(),
  });
  expect(stderr).toMatch(/chore\/v1\/m-none\/run-01 .*(nearly full|ENOSPC).*Free some room/);
  expect(stdout).toMatch(/first: 1\n[\s\S]*second: 0\n[\s\S]*,passed,100,100,/);
  expect(site.requests.map(({ turn }) => turn)).toEqual([0, 1, 2]);
});
