import path from "node:path";
import { writeDurably } from "@astra/contract/fs";
import { h } from "preact";
import { renderToString } from "preact-render-to-string";
import type { Run } from "../runs/run.js";
import { summarize } from "../summary/summarize.js";
import type { ReportOptions } from "../write-report.js";

export async function writePages(root: string, runs: readonly Run[], { signal }: ReportOptions): Promise<void> {
  signal?.throwIfAborted();
  const rows = summarize(runs).leaderboard.map((row) =>
    h("li", {}, `${row.label}: ${row.solved} of ${row.graded} solved`),
  );
  const page = `<!doctype html><meta charset="utf-8"><title>Astra report</title>${renderToString(h("ol", {}, rows))}`;
  await writeDurably(path.join(root, "report.html"), page, { sync: false });
}
