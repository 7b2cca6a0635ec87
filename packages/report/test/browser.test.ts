import { randomBytes } from "node:crypto";
import { pathToFileURL } from "node:url";
import { needProgram, tempDir } from "@astra/testkit";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { createRunReader, writeReport, writeStandalone } from "../src/index.js";
import { matrix, writeCell } from "./roots.mjs";
import { scriptedRoot } from "./scripted-root.js";

let browser = null;
afterAll(async () => (await browser)?.close());

/** Opens a file. The test fails if the page logs an error, opens a dialog or asks for anything but a page. */
async function open(context, file, options = {}) {
  browser ??= chromium.launch({ executablePath: needProgram(context, "chromium") });
  const page = await (await browser).newPage({ offline: true, ...options });
  const trouble = [];
  page.on("console", (message) => trouble.push(message.text()));
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on("dialog", (dialog) => trouble.push("a dialog") && dialog.dismiss());
  page.on("request", (request) => /^file:.*\.html(#|$)/.test(request.url()) || trouble.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(trouble).toEqual([]);
  });
  await page.goto(pathToFileURL(file).href);
  return page;
}

async function openReport(context, cells, options = {}) {
  const made = await scriptedRoot(cells);
  await writeReport(made.root, made.runs, { live: options.live });
  return { ...made, page: await open(context, `${made.root}/report.html`, options.page) };
}

async function openStandalone(context, cells, options) {
  const { root, runs } = await scriptedRoot(cells);
  const file = `${tempDir()}/all.html`;
  await writeStandalone(root, runs, file);
  return open(context, file, options);
}

const texts = (page, selector) => expect.poll(() => page.locator(selector).allTextContents(), { timeout: 20_000 });
const models = (page) => texts(page, ".board tbody th bdi");
const tasks = (page) => texts(page, "#tasks tbody th bdi");
async function heading(page, name) {
  await page.getByRole("heading", { level: 1, name }).waitFor();
  await page.waitForLoadState();
}

async function expectAccessible(page) {
  await page.evaluate(axe.source);
  // Preloading would fetch the style sheets, which the page's policy forbids.
  const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
  expect(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`)).toEqual([]);
  expect(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth)).toBeLessThanOrEqual(0);
}

const SMALL = [
  ...["t1", "t2", "t10"].map((task) => ({
    task,
    model: "good",
    cost: 1,
    outcome: task === "t2" ? "unsolved" : "solved",
  })),
  ...["t1", "t2", "t10"].map((task) => ({ task, model: "cheap", outcome: task === "t1" ? "solved" : "unsolved" })),
  { task: "t1", model: "unpriced", cost: null, outcome: "model_error" },
];

const EVERYTHING = [
  ...matrix({ rows: 5, tasks: 3, repeats: 2 }),
  { task: "task-001", agent: "noop", model: null },
  { task: "redone", earlier: [{ outcome: "unsolved" }], conditions: { sandbox: "none" } },
  { task: "damaged", files: { "result.json": "{" } },
  ...["verifier", "interrupted", "generating", "pending", "no_verifier"].map((outcome) => ({ task: outcome, outcome })),
];

test("the leaderboard sorts, with unknown values last either way", async (context) => {
  const { page } = await openReport(context, SMALL);
  await models(page).toEqual(["good-none", "cheap-none", "unpriced-none"]);
  await page.getByRole("button", { name: /^Cost/ }).click();
  await models(page).toEqual(["cheap-none", "good-none", "unpriced-none"]);
  await page.keyboard.press("Enter");
  await models(page).toEqual(["good-none", "cheap-none", "unpriced-none"]);
  await texts(page, ".board [aria-sort=descending]").toEqual(["Cost"]);
});

test("the grid sorts and filters, and is as it was left after a visit to a run", async (context) => {
  const { page } = await openReport(context, SMALL);
  await tasks(page).toEqual(["t1", "t2", "t10"]);
  await page.locator("#tasks").getByRole("button", { name: "good-none" }).click();
  await tasks(page).toEqual(["t1", "t10", "t2"]);
  await page.getByLabel("Show").selectOption("None solve (1)");
  await tasks(page).toEqual(["t2"]);
  await page.getByLabel("Show").selectOption("All tasks (3)");
  await page.getByLabel("Find").fill("T1");
  await tasks(page).toEqual(["t1", "t10"]);
  await page.getByRole("link", { name: "t10, cheap-none: unsolved" }).click();
  await heading(page, "t10 · cheap-none");
  expect(await page.locator("main").innerText()).toMatch(/failed answer\s+expected 42.*\+42.*cat answer.txt.*exit 1/s);
  await page.goBack();
  await tasks(page).toEqual(["t1", "t10"]);
});

test("a run can be reached with the keyboard alone, and leads back to the report", async (context) => {
  const { page } = await openReport(context, matrix({ rows: 2, tasks: 2, repeats: 2 }));
  const second = await page.locator("#tasks thead bdi").last().textContent();
  await page.locator("#tasks thead button").last().focus();
  for (const key of ["Tab", "ArrowDown", "ArrowRight", "ArrowRight", "Enter"]) await page.keyboard.press(key);
  await page.getByRole("dialog", { name: `task-002 · ${second}` }).waitFor();
  await expectAccessible(page);
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await page.waitForURL(`**/task-002/v1/${second}/run-02/run.html`);
  await page.getByRole("link", { name: "Astra report" }).click();
  await tasks(page).toEqual(["task-001", "task-002"]);
});

test("long lists grow on request and for print, and any row can be compared", async (context) => {
  const { page } = await openReport(context, matrix({ rows: 4, tasks: 30, repeats: 2 }));
  await tasks(page).toHaveLength(25);
  await page.evaluate(() => dispatchEvent(new Event("beforeprint")));
  await tasks(page).toHaveLength(30);
  await page.evaluate(() => dispatchEvent(new Event("afterprint")));
  await page.getByRole("button", { name: "Show 5 more" }).click();
  await tasks(page).toHaveLength(30);
  await page.getByLabel("Compare").selectOption("stand-in-3-none");
  await texts(page, ".pairs p").toEqual(Array(3).fill(expect.stringContaining("stand-in-3-none")));
  await page.getByLabel("pass@").selectOption("1");
  await page.getByRole("button", { name: "pass@1" }).waitFor();
});

test.for([
  ["light", { colorScheme: "light" }],
  ["dark", { colorScheme: "dark" }],
  ["on a phone", { viewport: { width: 360, height: 700 } }],
])("every part is accessible and fits the screen: %s", async ([, options], context) => {
  const { page } = await openReport(context, EVERYTHING, { live: true, page: options });
  // On a slow machine the page would reload in the middle of the check.
  await page.getByRole("button", { name: "Pause refreshing" }).click();
  await expectAccessible(page);
  await page.getByRole("link", { name: "redone/v1/m-none/run-01.attempt-1" }).click();
  await heading(page, "redone");
  await expectAccessible(page);
});

test("so is the report of an empty root", async (context) => {
  await expectAccessible((await openReport(context, [])).page);
});

const HOSTILE = `</script></noscript></title><!--"'><img src=x onerror=alert(1)><script>alert(2)</script>&lt;$&`;
const HOSTILE_CELLS = ["solved", "verifier"].map((outcome) => ({
  ...{ outcome, task: HOSTILE, model: `${outcome}${HOSTILE}`, runPath: `javascript:alert(3)/#?%41 ${outcome}` },
  ...{ instruction: HOSTILE, text: HOSTILE, output: HOSTILE, log: HOSTILE, error: HOSTILE },
  command: `${HOSTILE} \u202egnp.exe\0`,
  checks: [{ id: HOSTILE, passed: false, message: HOSTILE, [HOSTILE]: HOSTILE }],
  patch: `diff --git a/${HOSTILE} b/${HOSTILE}\n@@ -0,0 +1 @@\n+${HOSTILE}\n`,
  conditions: { agentCommand: HOSTILE },
}));

test.for([
  ["linked", true],
  ["linked", false],
  ["standalone", true],
  ["standalone", false],
])("hostile text stays text in %s pages, with scripts %s", async ([kind, javaScriptEnabled], context) => {
  const page =
    kind === "linked"
      ? (await openReport(context, HOSTILE_CELLS, { page: { javaScriptEnabled } })).page
      : await openStandalone(context, HOSTILE_CELLS, { javaScriptEnabled });
  await models(page).toEqual([`solved${HOSTILE}-none`, `verifier${HOSTILE}-none`]);
  await page.locator("a.cell.good").click();
  await heading(page, `${HOSTILE} · solved`);
  const shown = await page.locator(".run:visible").innerText();
  expect(shown.split(HOSTILE).length).toBeGreaterThan(12);
  expect(shown).toContain("⟨U+202E⟩gnp.exe␀");
  expect(await page.locator("img").count()).toBe(0);
  expect(await page.locator(".board").isVisible()).toBe(false);
});

test("the policy stops markup that did get in", async (context) => {
  const { page } = await openReport(context, SMALL);
  page.removeAllListeners("console");
  const blocked = await page.evaluate(
    () =>
      new Promise((resolve) => {
        addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
        document.body.append(Object.assign(document.createElement("script"), { textContent: "alert(1)" }));
      }),
  );
  expect(blocked).toBe("script-src-elem");
});

test("a standalone report opens its runs, compressed ones too, and comes back", async (context) => {
  const bulky = { task: "a", steps: 150, output: randomBytes(15_000).toString("hex"), text: "hm ".repeat(5000) };
  const page = await openStandalone(context, [bulky, { task: "b", command: "echo grüß" }]);
  expect(await page.locator("script[data-run=run-2]").count()).toBe(1);
  await page.getByRole("link", { name: "b, m-none: solved" }).click();
  await page.getByRole("link", { name: "Conversation" }).click();
  await page.reload();
  await texts(page, ".command").toEqual(["echo grüß", "echo grüß"]);
  await expectAccessible(page);
  await page.getByRole("link", { name: "Astra report" }).click();
  await heading(page, "m-none solves");
});

test("a live report reloads itself, keeps its settings, and can be paused", async (context) => {
  const { page, root, records } = await openReport(context, SMALL, { live: true });
  await page.clock.install();
  await page.reload();
  await page.getByLabel("Find").fill("t1");
  await page.getByRole("button", { name: "Pause refreshing" }).click();
  await page.getByRole("button", { name: "Resume refreshing" }).waitFor();
  await writeReport(root, await createRunReader(root).read([...records, writeCell(root, { task: "t11" })]));
  await page.clock.runFor(60_000);
  await tasks(page).toEqual(["t1", "t10"]);
  await page.getByRole("button", { name: "Resume refreshing" }).click();
  await page.getByRole("button", { name: "Pause refreshing" }).waitFor();
  await page.clock.fastForward(11_000);
  await tasks(page).toEqual(["t1", "t10", "t11"]);
  expect(await page.getByRole("button", { name: "refreshing" }).count()).toBe(0);
});
