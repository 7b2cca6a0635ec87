// What a reviewer is shown, and what it can reach.
import { execFile } from "node:child_process";
import fs from "node:fs";
import { commands, needProgram } from "@astra/testkit";
import { describe, expect, test } from "vitest";
import { contentsOf, inspects, RunSite } from "./run-site.js";
import { BIN } from "./site.js";

const diffOf = (site) => /<diff>\n(.*)<\/diff>/s.exec(site.to("critic")[0].texts[1])?.[1] ?? "";
const changedIn = (site) => [...diffOf(site).matchAll(/^diff --git a\/(\S+)/gm)].map(([, file]) => file);
const inspection = (site) => site.to("critic")[1].last;
const manyModules = () =>
  Object.fromEntries(Array.from({ length: 2100 }, (_, index) => [`node_modules/big/${index}.js`, "original\n"]));

describe("the diff", () => {
  test("is from the start of the run, and leaves a dirty checkout's repository as it was", async () => {
    const site = new RunSite({
      ".gitignore": "*.log\nout/\n",
      staged: "a\n",
      "kept.txt": "a\n",
      old: "a\n",
    }).committed();
    site.write({ staged: "b\n", "readme.txt": "mine\n", untracked: "a\n", "logs/a.log": "", "out/a": "" }, "work");
    site.git("add", "staged");
    const repository = contentsOf(site.path("work/.git"));
    const work = "echo theirs >> readme.txt; rm old; touch logs/notes b.log out/b; echo kept.txt >> .gitignore";
    await site.cast(commands(work), inspects("git log --format=%s; git status --short; ls out"));

    expect(await site.review()).toMatchObject({ code: 0, stderr: expect.not.stringContaining("changed after") });
    expect(changedIn(site)).toEqual([".gitignore", "logs/notes", "old", "readme.txt"]);
    expect(diffOf(site)).toContain(" mine\n+theirs\n");
    expect(inspection(site)).toMatch(/Start\n.* D old\n.*\na\nb\n/s);
    expect(contentsOf(site.path("work/.git"))).toEqual(repository);
  });

  test("covers what the executor committed, and repositories inside the folder", async () => {
    const site = new RunSite({ "lib/.gitignore": "built\n", "lib/code": "a\n" });
    site.git("-C", "lib", "init", "--quiet");
    const commit = "git -c user.name=x -c user.email=x@example.com commit -qm Change";
    await site.cast(
      commands(
        `cd lib; echo b > code; touch built; git add -A; ${commit}; mkdir -p ../node_modules; touch ../node_modules/a`,
      ),
    );
    await site.review();
    expect(changedIn(site)).toEqual(["lib/code"]);
  });

  test("covers the whole repository from a subfolder, where the reviewer starts too", async () => {
    const site = await new RunSite({ "app/code": "a\n" })
      .committed()
      .cast(commands("touch new ../common"), inspects("ls"));
    await site.review("--cwd", "app");
    expect(changedIn(site)).toEqual(["app/new", "common"]);
    expect(inspection(site)).toContain("code\nnew\n");
  });

  test("takes a folder that the repository around it ignores as a plain one", async () => {
    const site = await new RunSite({ ".gitignore": "play\n", "play/code": "" }).committed().cast();
    await site.review("--cwd", "play");
    expect(changedIn(site)).toEqual(["word"]);
  });

  test("needs no git, and no sandbox but for a warning", async (context) => {
    const site = await new RunSite().committed().cast();
    fs.mkdirSync(site.path("bin"));
    for (const name of ["bash", "cat", "ps"]) fs.symlinkSync(needProgram(context, name), site.path("bin", name));
    const result = await site.begin(["--review", "critic", "-q"], { env: { PATH: site.path("bin") } }).ended;
    expect(result).toMatchObject({ code: 0, stderr: expect.stringContaining("No sandbox starts here") });
    expect(changedIn(site)).toEqual(["word"]);
  });

  test("is bounded, and whole in a file", async () => {
    const site = await new RunSite().cast(
      commands("seq 200000 > a.lock; echo small > z"),
      inspects('tail -n 1 "$ASTRA_REVIEW_PATCH"; grep -c "^+200000" "$ASTRA_REVIEW_PATCH"'),
    );
    await site.review();
    expect([diffOf(site).length <= 60_000, diffOf(site).endsWith("+small\n")]).toEqual([true, true]);
    expect(inspection(site)).toContain("+small\n1\n");
  });

  test("leaves out Astra's home and its own log, where they lie in the folder", async ({ skip }) => {
    if (process.platform !== "linux") skip("only Linux names the file behind a descriptor");
    const site = await new RunSite().cast(undefined, inspects("ls -A"));
    const args = [
      "-c",
      '"$@" > run.log 2>&1',
      "sh",
      process.execPath,
      BIN,
      "run",
      "Go.",
      "-m",
      "maker",
      "--review",
      "critic",
    ];
    await new Promise((resolve) =>
      execFile("sh", args, { cwd: site.work, env: site.env({ ASTRA_HOME: ".astra" }) }, resolve),
    );
    expect(site.text("work/run.log")).toContain("Approved by critic");
    expect(changedIn(site)).toEqual(["word"]);
    expect(inspection(site)).toContain("<output>\nreadme.txt\nword\n</output>");
  });
});

describe.for(["bubblewrap", "none"])("a reviewer with the sandbox %s", (sandbox) => {
  test("runs the work with its dependencies, and changes nothing of the user's", async (context) => {
    if (sandbox === "bubblewrap") needProgram(context, "bwrap");
    const site = new RunSite({ ".gitignore": "node_modules\n.env\n" }).committed();
    site.git("worktree", "add", "--quiet", "../linked");
    site.write({ ...manyModules(), ".env": "setting\n" }, "linked");
    fs.symlinkSync(site.path("linked/readme.txt"), site.path("linked/absolute"));
    fs.symlinkSync("../linked/readme.txt", site.path("linked/roundabout"));
    const meddling = [
      "cat .env node_modules/big/7.js absolute",
      "for file in absolute roundabout node_modules/big/7.js node_modules/new .env; do echo changed > $file; done",
      "git -c user.name=x -c user.email=x@example.com commit -qam Meddle; git branch meddled; git push origin meddled",
      "git log --format=%s",
    ];
    await site.cast(commands("true"), inspects(meddling.join("\n")));
    const before = [contentsOf(site.work), contentsOf(site.path("linked"))];

    expect(await site.review("--cwd", "../linked", "--sandbox", sandbox)).toMatchObject({ code: 0 });
    expect(inspection(site)).toMatch(/setting\noriginal\nhello\n.*Meddle\nStart\n/s);
    expect(site.to("critic")[0].last.includes("read-only originals")).toBe(sandbox === "bubblewrap");
    expect([contentsOf(site.work), contentsOf(site.path("linked"))]).toEqual(before);
  });
});

test("by default a reviewer can neither write to the user's folder nor read the executor's journal", async (context) => {
  needProgram(context, "bwrap");
  const site = new RunSite();
  await site.cast(undefined, (request) =>
    inspects(`touch ${site.work}/planted; cat ${site.session("events.jsonl")}`)(request),
  );
  expect(await site.review()).toMatchObject({ code: 0 });
  expect(site.has("work/planted")).toBe(false);
  expect(inspection(site)).toContain("No such file");
});

test("--sandbox holds the executor too", async (context) => {
  needProgram(context, "bwrap");
  const site = await new RunSite().cast(commands("touch inside ../outside"));
  expect(await site.run("--sandbox", "auto")).toMatchObject({ code: 0 });
  expect([site.has("work/inside"), site.has("outside")]).toEqual([true, false]);
});
