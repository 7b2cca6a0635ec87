// For Astra's own packages. Nothing here is promised to users.

export { detachRun, stopRun } from "./autonomous/background.js";
export type { RunEvent } from "./autonomous/carry-out.js";
export type { RunPlan } from "./autonomous/plan.js";
export { planRun, planRunResume } from "./autonomous/plan.js";
export type { RunReport } from "./autonomous/report.js";
export { readRunReport, runHolder } from "./autonomous/report.js";
export { runAutonomous } from "./autonomous/run.js";
export { commandEnvironment } from "./call/environment.js";
export { rebuildViews } from "./output-root.js";
export type { ListedSession } from "./session-list.js";
export { listSessions } from "./session-list.js";
export { findSession, indexSession, newSessionId, sessionFolder } from "./sessions.js";
