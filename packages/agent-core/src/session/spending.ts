import type { Charge, CostSource, Usage } from "@astra/contract";

/** The sum of all that a session was billed, failed attempts included. */
export interface Totals {
  tokens: Usage & { total: number; lastContext: number };
  reportedUsd: number;
  estimatedUsd: number;
  /** How many charges had a cost of each kind. */
  charges: { reported: number; estimated: number };
}

export function emptyTotals(): Totals {
  return {
    tokens: { prompt: 0, completion: 0, cached: 0, cacheWrite: 0, reasoning: 0, total: 0, lastContext: 0 },
    reportedUsd: 0,
    estimatedUsd: 0,
    charges: { reported: 0, estimated: 0 },
  };
}

/** Adds money to a trillionth of a dollar, so that ten dimes make exactly one dollar. */
export function addUsd(a: number, b: number): number {
  return Number((a + b).toFixed(12));
}

export function addCharge(totals: Totals, { usage, cost }: Charge): void {
  if (cost.source !== "unknown") totals.charges[cost.source]++;
  if (cost.source === "reported") totals.reportedUsd = addUsd(totals.reportedUsd, cost.usd);
  if (cost.source === "estimated") totals.estimatedUsd = addUsd(totals.estimatedUsd, cost.usd);
  if (!usage) return;
  const { tokens } = totals;
  tokens.prompt += usage.prompt;
  tokens.completion += usage.completion;
  tokens.cached += usage.cached;
  tokens.cacheWrite += usage.cacheWrite;
  tokens.reasoning += usage.reasoning;
  tokens.total = tokens.prompt + tokens.completion;
}

/** Where the known part of the cost came from. */
export function costSourceOf({ charges }: Totals): CostSource {
  if (charges.estimated === 0) return "reported";
  return charges.reported === 0 ? "estimated" : "mixed";
}
