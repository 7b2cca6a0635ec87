import type { Run } from "./runs/run.js";

export interface ReportOptions {
  /** Aborting rejects, and leaves every page whole. */
  signal?: AbortSignal;
  /** Runs are still going: the page says so and reloads itself. */
  live?: boolean;
}

/** Writes `report.html`, and each run's page that is missing or out of date. */
export async function writeReport(root: string, runs: readonly Run[], options: ReportOptions = {}): Promise<void> {
  const { writePages } = await import("./html/write.js");
  await writePages(root, runs, options);
}
