import type { PlannedCell } from "../plan/types.js";
import type { Agent } from "./agent.js";
import { astraAgent } from "./astra.js";
import { noopAgent, referenceAgent } from "./built-in.js";

const AGENTS = new Map([
  ["astra", astraAgent],
  ["reference", referenceAgent],
  ["noop", noopAgent],
]);

export function agentOf({ agent }: PlannedCell): Agent {
  const found = AGENTS.get(agent);
  if (!found) throw new Error(`there is no agent "${agent}"`);
  return found;
}

/** Whether generating this cell cannot do without a gateway. */
export function needsGateway({ agent }: PlannedCell): boolean {
  return agent === "astra";
}
