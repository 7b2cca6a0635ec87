export { metricsCsv, runMetricsCsv } from "./metrics-csv.js";
export type { RunReader } from "./runs/reader.js";
export { createRunReader } from "./runs/reader.js";
export type { Run } from "./runs/run.js";
export { describeComparison } from "./summary/describe.js";
export { summarize } from "./summary/summarize.js";
export type { Comparison, LeaderboardRow, Summary, Warning, WarningKind } from "./summary/types.js";
export type { ReportOptions } from "./write-report.js";
export { writeReport } from "./write-report.js";
