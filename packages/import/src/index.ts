export type { Imported, ImportOptions } from "./import-tasks.js";
export { importTasks } from "./import-tasks.js";
export { initProject } from "./init.js";
