export type { Imported, ImportOptions } from "./import-tasks.js";
export { IMPORT_KINDS, importTasks } from "./import-tasks.js";
export { initProject } from "./init.js";
