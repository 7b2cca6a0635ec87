export type { QueueOptions } from "./coordinator.js";
export { runOnQueue } from "./coordinator.js";
export type { WorkerEvent, WorkerOptions } from "./worker.js";
export { runWorker } from "./worker.js";
