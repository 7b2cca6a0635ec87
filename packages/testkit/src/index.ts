export type { Files } from "./files.js";
export { tempDir, writeFiles } from "./files.js";
export { markedSleep, needProgram } from "./programs.js";
