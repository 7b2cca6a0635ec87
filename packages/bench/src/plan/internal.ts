// For Astra's own packages. Nothing here is promised to users.
// It is apart from ../internal.ts so that `astra bench` does not load `astra run`.

export { missingCells, planAdHoc } from "./plan-bench.js";
export { planRedo, planResume } from "./plan-saved.js";
