export type { BenchOverrides, BenchSettings } from "./bench-keys.js";
export { hashInputs } from "./hashes.js";
export type { MatrixCell, MatrixEntry } from "./matrix.js";
export { expandMatrix } from "./matrix.js";
export type { RunSettings } from "./settings.js";
export { resolveSettings } from "./settings.js";
export { loadProject, loadSuite } from "./suite.js";
export type { OutsideAgent, Project, Suite } from "./types.js";
