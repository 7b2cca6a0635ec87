// Measures the report on scripted runs: `node benchmarks/report.mjs`, after a build. The browser rows need chromium.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { createRunReader, metricsCsv, summarize, writeReport, writeStandalone } from "../packages/report/dist/index.js";
import { matrix, writeCell } from "../packages/report/test/roots.mjs";

const { chromium } = createRequire(new URL("../packages/report/", import.meta.url))("playwright-core");
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "astra-report-benchmark-"));

const show = (name, figure) => console.log(`${name.padEnd(66)}${figure}`);
const showSize = (name, file) => show(name, `${(fs.statSync(file).size / 1e6).toFixed(2)} MB`);

/** Processor time is this process's alone, and says more than the clock on a busy machine. */
async function time(name, work, { inThisProcess = true } = {}) {
  const [start, startUsage] = [performance.now(), process.cpuUsage()];
  const result = await work();
  const { user, system } = process.cpuUsage(startUsage);
  const processor = inThisProcess ? ` (processor ${((user + system) / 1e6).toFixed(2)} s)` : "";
  show(name, `${((performance.now() - start) / 1000).toFixed(2)} s${processor}`);
  return result;
}

function writeRoot(name, cells) {
  const root = path.join(scratch, name);
  return { root, records: cells.map((cell) => writeCell(root, cell)) };
}

async function build({ root, records }, reader = createRunReader(root)) {
  const runs = await reader.read(records);
  metricsCsv(runs);
  await writeReport(root, runs);
  return runs;
}

/** Opens a file, and waits until `use` has had its answer drawn. */
async function timePage(browser, name, file, use) {
  const page = await browser.newPage();
  const visit = async () => {
    await page.goto(pathToFileURL(file).href);
    await use(page);
    await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
  };
  await time(name, visit, { inThisProcess: false });
  await page.close();
}

/** Ten copies of the runs as 40 rows on 500 tasks, with every 50th run lost to an outage. */
function enlarge(runs) {
  return Array.from({ length: 10 }, (_, copy) =>
    runs.map((run, index) => {
      const [model, repeatIndex] = [`${run.record.model}${"ab"[copy % 2]}`, 1 + Math.floor(copy / 2)];
      const other = runs[(index + 20 * copy) % runs.length];
      const record = { ...run.record, model, displayKey: model, repeatIndex };
      return { ...run, record, verdict: (index * 7 + copy) % 50 === 0 ? null : other.verdict };
    }),
  ).flat();
}

async function measure() {
  const large = writeRoot("large", matrix({ rows: 20, tasks: 500 }));
  const reader = createRunReader(large.root);
  const runs = await time("10,000 cells: build, writing all 10,000 run pages too", () => build(large, reader));
  await time("10,000 cells: build with nothing cached, as `astra report` does", () => build(large));
  await time("10,000 cells: refresh while a bench is running", () => build(large, reader));
  showSize("10,000 cells: report.html", `${large.root}/report.html`);
  await time("10,000 cells: standalone file", () => writeStandalone(large.root, runs, `${scratch}/all.html`));
  showSize("10,000 cells: standalone file", `${scratch}/all.html`);
  const enlarged = enlarge(runs);
  await time("100,000 cells in 40 rows: statistics", () => summarize(enlarged));

  const long = writeRoot("long", [{ steps: 5000, output: "a line of a command's output\n".repeat(70) }]);
  const runPage = `${long.root}/${long.records[0].runPath}/run.html`;
  await time("5,000 steps: build", () => build(long));
  showSize("5,000 steps: run.html", runPage);

  const executablePath = execFileSync("bash", ["-c", "command -v chromium || true"], { encoding: "utf8" }).trim();
  if (!executablePath) return show("in a browser", "not measured: chromium is not installed");
  const browser = await chromium.launch({ executablePath });
  try {
    await timePage(browser, "10,000 cells: open, and filter the grid", `${large.root}/report.html`, async (page) => {
      await page.locator("input[type=search]").fill("task-500");
      await page.locator("#tasks tbody th", { hasText: "task-500" }).waitFor();
    });
    await timePage(browser, "5,000 steps: open, and unfold 100 more steps", runPage, (page) =>
      page.locator(".part > summary").first().click(),
    );
  } finally {
    await browser.close();
  }
}

show("machine", `${os.availableParallelism()} × ${os.cpus()[0]?.model}, Node ${process.version}`);
try {
  await measure();
} finally {
  fs.rmSync(scratch, { recursive: true, force: true });
}
