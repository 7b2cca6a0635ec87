import { runMetricsOf, type SessionState } from "@astra/agent-core";
import type { RunMetrics } from "@astra/contract";
import { formatPercent, formatTokens, formatUsd, plural } from "../../terminal/numbers.js";

/** The line after each turn. Tokens and cost are the whole chat's. */
export function usageLine(state: Readonly<SessionState>, contextWindow: number | null): string {
  const metrics = runMetricsOf(state);
  const cached = metrics.cached_tokens > 0 ? ` (${formatTokens(metrics.cached_tokens)} cached)` : "";
  const tokens = `tokens ${formatTokens(metrics.prompt_tokens)} in${cached}, ${formatTokens(metrics.completion_tokens)} out`;
  return `${tokens} · context ${contextUse(metrics, contextWindow)} · cost ${cost(metrics)}`;
}

/** What `/cost` prints: exact figures. */
export function usageReport(state: Readonly<SessionState>, contextWindow: number | null): string {
  const metrics = runMetricsOf(state);
  const exact = (count: number): string => count.toLocaleString("en");
  const unmetered = metrics.unmetered_calls > 0 ? `, and ${metrics.unmetered_calls} cut off with no usage` : "";
  const remedy = metrics.cost_usd === null ? ': set "prices" in config.json' : "";
  return [
    `Calls    ${exact(metrics.n_calls)}${unmetered}; ${plural(metrics.commands, "command")} run`,
    `Input    ${exact(metrics.prompt_tokens)} tokens, of which ${exact(metrics.cached_tokens)} cached`,
    `Output   ${exact(metrics.completion_tokens)} tokens, of which ${exact(metrics.reasoning_tokens)} reasoning`,
    `Context  ${contextUse(metrics, contextWindow)}`,
    `Cost     ${cost(metrics)}${remedy}`,
  ].join("\n");
}

function contextUse({ last_context_tokens: used }: RunMetrics, window: number | null): string {
  return window
    ? `${formatTokens(used)} of ${formatTokens(window)} (${formatPercent(used / window)})`
    : formatTokens(used);
}

function cost({ cost_usd, cost_source }: RunMetrics): string {
  return formatUsd(cost_usd) + (cost_source === "estimated" || cost_source === "mixed" ? " (estimated)" : "");
}
