import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { commands, markedSleep } from "@astra/testkit";
import { describe, expect, test } from "vitest";
import { settingsFor } from "../../../packages/shell-env/test/sandboxes.js";
import { KEY, Site, SOLVE, SOLVED, until } from "./site.js";

const NODE = `"${process.execPath}"`;
const CHECK = `[verification]\nformat = "exit-code"\ncommand = "bash verifier/check.sh"`;
const ENGINE = { ASTRA_CONTAINER_ENGINE: "podman" };

/** A project that needs only bash and Node, which is all that the test image has. */
function siteIn(context, kind, { sandbox = "", toml = CHECK, files = {} } = {}) {
  const { image, mounts } = settingsFor(context, kind);
  const table = `[sandbox]\nmounts = ${JSON.stringify(mounts)}\n${image ? `image = "${image}"` : ""}\n${sandbox}`;
  const check = '# SECRET\ngrep -q done "$ASTRA_CANDIDATE_DIR/state"';
  return new Site().project({ toml: `${toml}\n${table}`, files: { "verifier/check.sh": check, ...files } });
}

const bench = (site, flags = [], env = {}) => site.start(site.benchArgs(...flags), { env: { ...ENGINE, ...env } });
const lastSeen = (site) => site.requests.at(-1).last;

describe.for(["bubblewrap", "container"])("auto, where it takes %s", (kind) => {
  test("an agent finds no answer, key or other run, and changes nothing outside", async (context) => {
    const site = siteIn(context, kind, { sandbox: 'env = ["NAMED"]', files: { "solution/notes": "SECRET" } });
    site.write({ "home/notes": "SECRET", precious: "SECRET" });
    execFileSync("git", ["init", "-q"], { cwd: site.dir });
    const look = `grep -rhs SECRE[T] ${site.dir}; cat ${site.path(".git/HEAD")}; env; rm -f ${site.path("precious")}`;
    await site.serve(commands(look, `${SOLVE}; echo SECRE''T > mine`));
    const { code } = await bench(site, ["--repeat", "2", "-j", "1"], { CLOUD_KEY: "SECRET", NAMED: "named" }).ended;
    expect(code).toBe(0);
    const seen = site.requests.map(({ last }) => last).join("\n");
    expect(seen).toContain("NAMED=named");
    expect(seen).not.toMatch(new RegExp(`SECRET|ref: refs|${KEY}`));
    expect(fs.existsSync(site.path("precious"))).toBe(true);
    expect(site.cells().map((cell) => site.outcome(cell))).toEqual([SOLVED, SOLVED]);
    const { conditions } = site.cell.json("result.json");
    expect(conditions).toMatchObject({ sandbox: kind, network: true });
    expect(conditions.container === null).toBe(kind === "bubblewrap");
  });

  test("without a network, the reference is set up, solves, and has its service graded", async (context) => {
    const toml = `setup_command = "touch set-up"
      [verification]
      format = "exit-code"
      start_command = 'test -e set-up && ${NODE} server.js'
      readiness_url = "http://127.0.0.1:{{port}}/"
      command = '${NODE} verifier/ask.js | grep done'`;
    const files = {
      "app/server.js": `require("http").createServer((_, r) => r.end(require("fs").readFileSync("state"))).listen(process.env.PORT)`,
      "verifier/ask.js": `fetch("http://127.0.0.1:" + process.env.PORT).then((r) => r.text()).then(console.log)`,
      "solution/solve.sh": SOLVE,
    };
    const site = siteIn(context, kind, { sandbox: "network = false", toml, files });
    expect((await bench(site, ["--agent", "reference,noop"]).ended).code).toBe(0);
    const grades = Object.fromEntries(site.cells().map((cell) => [cell.agent, site.outcome(cell).verification]));
    expect(grades).toEqual({ reference: "passed", noop: "failed" });
    expect(site.cell.json("result.json").conditions).toMatchObject({ sandbox: kind, network: false });
  });

  test("kill -9 leaves nothing running, and the run goes on in a new sandbox", async (context) => {
    const [site, daemon] = [siteIn(context, kind), markedSleep()];
    await site.serve(commands(`setsid env -i ${daemon.command} & sleep 50`, SOLVE));
    const first = bench(site);
    await until(daemon.isRunning);
    first.kill("SIGKILL");
    await until(() => !daemon.isRunning());
    expect((await bench(site).ended).code).toBe(0);
    expect(site.outcome()).toEqual(SOLVED);
  });
});

/** An environment whose bubblewrap fails as it does where namespaces are forbidden. */
function withBrokenBubblewrap(site) {
  site.write({ "bin/bwrap": "#!/bin/sh\necho 'bwrap: no permission' >&2; exit 1" });
  fs.chmodSync(site.path("bin/bwrap"), 0o755);
  return { PATH: `${site.path("bin")}:${process.env.PATH}` };
}

test("auto warns once where there is no sandbox, and records that", async () => {
  const site = new Site().project();
  const { code, stderr } = await bench(site, ["--agent", "reference", "--repeat", "2"], withBrokenBubblewrap(site))
    .ended;
  expect(code).toBe(0);
  expect(stderr.match(/with no sandbox/g)).toHaveLength(1);
  expect(site.cell.json("result.json").conditions.sandbox).toBe("none");
});

test.for(["bubblewrap", "container"])(
  "a %s sandbox that cannot start stops the call before anything is made",
  async (kind) => {
    const site = await new Site().project().serve(commands(SOLVE));
    const { code, stderr } = await bench(site, ["--sandbox", kind], withBrokenBubblewrap(site)).ended;
    expect([code, site.requests.length, fs.existsSync(site.root)]).toEqual([2, 0, false]);
    expect(stderr).toMatch(new RegExp(`request_error: .*${kind}`));
  },
);

test("an ad-hoc run cannot reach the folder that it was started in or copied from", async (context) => {
  settingsFor(context, "bubblewrap");
  const site = new Site().write({ "source/task.md": "Look around.", "source/file": "copied", beside: "SECRET" });
  await site.serve(commands(`cat file ${site.path("beside")}; rm ${site.path("source/file")}`));
  expect((await site.astra("-m", "m", "-p", "source", "--sandbox", "bubblewrap")).code).toBe(0);
  expect(lastSeen(site)).toContain("copied");
  expect(lastSeen(site)).not.toContain("SECRET");
  expect(fs.existsSync(site.path("source/file"))).toBe(true);
});
