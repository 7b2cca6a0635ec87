// For Astra's own packages. Nothing here is promised to users.

export { runMetricsCsv } from "./metrics-csv.js";
export { describeComparison } from "./summary/describe.js";
