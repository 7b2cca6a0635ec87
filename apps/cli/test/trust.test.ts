// check, regrade, audit and export: the commands that stand behind a published number.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { commands, neverAnswers, runs } from "@astra/testkit";
import { describe, expect, test } from "vitest";
import { Site, SOLVE, SOLVED, until, verifier } from "./site.js";

const grading = (more) => ({ "verifier/run_verifier.py": verifier(more) });

describe("check", () => {
  test("names each bad task with its reason, and leaves the output root and sessions alone", async () => {
    const tasks = {
      good: {
        "solution/notes": "as given\n",
        "app/notes": "as given\n",
        "app/__init__.py": "",
        "verifier/__init__.py": "",
      },
      trivial: { "app/state": "done\n" },
      unsolvable: { "solution/state": "nearly\n" },
      flaky: grading('import random\nif not is_done: report["score"]["percentage"] = random.random()'),
      crashing: grading("raise SystemExit(1)"),
      unreferenced: { "solution/state": null },
      unverified: { "verifier/run_verifier.py": null },
      "leaked-verifier": { "app/tools/grade.py": verifier() },
      "leaked-solution": { "app/.state.bak": "done\n" },
      "leaked-script": { "solution/state": null, "solution/solve.sh": SOLVE, "app/solve.sh": SOLVE },
      "leaked-history": {},
      "leaked-link": {},
    };
    const site = new Site();
    for (const [id, files] of Object.entries(tasks)) site.project({ at: `suite/${id}`, id, files });
    const history = site.path("suite/leaked-history/app");
    execFileSync("git", ["init", "-q", history]);
    execFileSync("git", ["-C", history, "hash-object", "-w", "../solution/state"]);
    fs.symlinkSync("../solution", site.path("suite/leaked-link/app/peek"));

    const { code, stdout } = await site.astra("check", "--project", "suite", "--repeat", "2");
    const found = Object.fromEntries(
      [...stdout.matchAll(/^(\S+) \(.*\)\n((?: {2}.*\n)+)/gm)].map(([, id, why]) => [id, why]),
    );
    expect(found).toEqual({
      trivial: expect.stringContaining("noop passes"),
      unsolvable: expect.stringContaining("the reference fails: it scores 25"),
      flaky: expect.stringContaining("flaky"),
      crashing: expect.stringContaining("could not be graded"),
      unreferenced: expect.stringContaining("no reference"),
      unverified: expect.stringContaining("no verifier"),
      "leaked-verifier": expect.stringContaining("app/tools/grade.py is a copy of verifier/run_verifier.py"),
      "leaked-solution": expect.stringContaining("app/.state.bak is a copy of solution/state"),
      "leaked-script": expect.stringContaining("app/solve.sh is a copy of solution/solve.sh"),
      "leaked-history": expect.stringContaining("git history holds solution/state"),
      "leaked-link": expect.stringContaining("app/peek is a link to solution"),
    });
    expect([code, fs.existsSync(site.path("suite/bench")), fs.existsSync(site.path("home"))]).toEqual([
      1,
      false,
      false,
    ]);
    expect((await site.astra("check", "--project", "suite", "--tasks", "good")).code).toBe(0);
  });
});

describe("regrade", () => {
  const regrade = (site) => site.astra("regrade", "--project", "task", "--bench-root", site.root);

  test("shows what changed, keeps the earlier grade, and lets the benchmark go on", async () => {
    const site = new Site().project({ files: grading('report["score"]["percentage"] = 10') });
    await site.serve((request) =>
      request.model === "down" ? { status: 401, message: "no" } : commands(SOLVE)(request),
    );
    await site.bench("-m", "m,down");
    const [earlier, calls] = [site.cell.text("result.json"), site.requests.length];
    expect(await site.project().bench()).toMatchObject({ code: 2, stderr: expect.stringContaining("astra regrade") });

    expect(await regrade(site)).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/run-01 +failed 10 +passed 100/),
    });
    expect([site.outcome(), site.requests.length, site.cells()[1].failureOwner]).toEqual([
      SOLVED,
      calls,
      "model_error",
    ]);
    expect(fs.readFileSync(`${site.root}/${site.cell.earlierGrades[0].path}/result.json`, "utf8")).toBe(earlier);
    expect(site.cell.json("project.json").hashes).toEqual(site.cell.inputs);
    expect([(await site.bench("--repeat", "2")).code, (await site.astra("audit", site.root)).code]).toEqual([0, 0]);

    await site.bench("--redo", site.cell.file());
    const { path } = site.cell.earlierAttempts[0].earlierGrades[0];
    expect((await site.astra("audit", site.root)).code).toBe(0);
    fs.appendFileSync(`${site.root}/${path}/result.json`, " ");
    expect(await site.astra("audit", site.root)).toMatchObject({ code: 1, stdout: expect.stringContaining(path) });
  });

  test("leaves a killed run to be taken over, and the audit finds no fault with it", async () => {
    const script = commands("true", SOLVE);
    const site = await new Site().project().serve((request) => {
      if (request.index === 0) return { status: 503, message: "down" };
      return request.index === 2 ? neverAnswers() : script(request);
    });
    await site.bench("--max-retries", "0");
    const child = site.start(site.benchArgs());
    await until(() => site.requests.length === 3);
    child.kill("SIGKILL");
    await child.ended;

    expect((await regrade(site.project({ files: grading("pass") }))).code).toBe(0);
    expect([(await site.astra("audit", site.root)).code, site.metrics()]).toEqual([0, []]);
    expect([(await site.bench()).code, site.outcome(), site.requests.length]).toEqual([0, SOLVED, 5]);
  });

  test("grades unsubmitted work once the project asks for it, and refuses a changed instruction", async () => {
    const site = await new Site().project().serve(() => runs(SOLVE));
    await site.bench("--steps", "1");
    await regrade(site.project({ toml: "[verification]\nverify_unsubmitted = true" }));
    expect(site.outcome()).toEqual({ ...SOLVED, generation: "incomplete" });
    site.write({ "task/instruction.md": "Another task." });
    expect(await regrade(site)).toMatchObject({ code: 2, stderr: expect.stringContaining("instruction") });
  });
});

test("audit names each altered run, and its digest survives a move but no change", async () => {
  const site = await new Site()
    .project({ toml: 'exclude = ["cache"]' })
    .serve(commands(`${SOLVE}; mkdir cache; touch cache/x`));
  const files = ["task.md", "trajectory.json", "events.jsonl", "workspace/state", "verifier.json", "result.json"];
  await site.bench("--repeat", `${files.length + 1}`);
  const digestOf = ({ stdout }) => /Digest: ([0-9a-f]{64})/.exec(stdout)[1];
  const digest = digestOf(await site.astra("audit", site.root));
  fs.cpSync(site.root, site.path("copy"), { recursive: true });
  fs.rmSync(site.path("task"), { recursive: true });
  await site.astra("report", "copy");
  expect((await site.astra("audit", "copy", "--expect", digest)).code).toBe(0);
  expect((await site.astra("audit", "copy", "--expect", "0".repeat(64))).code).toBe(1);
  expect((await site.astra("audit", "copy", "--expect", digest.slice(1))).code).toBe(2);

  const cells = site.cells();
  for (const [index, name] of files.entries()) fs.appendFileSync(cells[index].file(name), "\n");
  const audit = await site.astra("audit", site.root);
  expect(audit.stdout.split("\n").slice(0, -3)).toEqual(
    files.map((name, index) => `${cells[index].runPath}: ${name.split("/")[0]} was changed`),
  );
  expect([audit.code, digestOf(audit) === digest]).toEqual([1, false]);
});

test("audit checks the candidate of a run that was killed while being graded", async () => {
  const site = await new Site().project().serve(commands(SOLVE));
  await site.bench();
  const [folder] = fs.readdirSync(`${site.root}/ledger/cells`);
  const records = `${site.root}/ledger/cells/${folder}`;
  fs.rmSync(`${records}/${fs.readdirSync(records).sort().at(-1)}`);
  expect(await site.astra("audit", site.root)).toMatchObject({ code: 0, stderr: expect.stringContaining("under way") });
  fs.appendFileSync(site.cell.file("workspace/state"), "\n");
  const { code, stdout } = await site.astra("audit", site.root);
  expect([code, stdout]).toEqual([1, expect.stringContaining(`${site.cell.runPath}: workspace was changed`)]);
});

test("an exported patch turns the task's workspace into the candidate", async () => {
  const site = await new Site().project().serve(commands(`${SOLVE}; printf '\\0\\1' > new.bin`));
  await site.bench();
  const { stdout } = await site.astra("export", site.root, "--format", "patch");
  execFileSync("git", ["apply", stdout.trim()], { cwd: site.path("task/app") });
  expect(["state", "new.bin"].map((name) => fs.readFileSync(site.path("task/app", name), "utf8"))).toEqual([
    "done\n",
    "\0\x01",
  ]);
});
