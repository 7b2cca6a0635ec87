export type { Access, Loopback, ShellOptions } from "./backend.js";
export { endProcesses } from "./leftovers.js";
export { openLoopback } from "./loopback.js";
export type { Sandbox } from "./sandbox.js";
export { resolveSandbox } from "./sandbox.js";
export type { ShellHandle } from "./shell.js";
export { openShell } from "./shell.js";
