// For Astra's own packages. Nothing here is promised to users.

export type { Coordination } from "./coordinate.js";
export { coordinateBench, whyNotDistributable } from "./coordinate.js";
export type { Handling, Reading, Refusal } from "./crew.js";
export { Crew } from "./crew.js";
export type { Order, Report } from "./order.js";
export { reportSchema } from "./order.js";
export { queueSecrets } from "./secrets.js";
