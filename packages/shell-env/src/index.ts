export type { Access, ShellOptions } from "./backend.js";
export { endProcesses } from "./leftovers.js";
export type { Sandbox, SandboxContext } from "./sandbox.js";
export { resolveSandbox } from "./sandbox.js";
export type { ShellHandle } from "./shell.js";
export { openShell } from "./shell.js";
