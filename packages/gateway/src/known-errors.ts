/** What an error means for the call, and for later ones. */
export type Meaning =
  | "overflow"
  | "rate_limit"
  | "transient"
  | "unknown"
  | "bad_key"
  | "no_credit"
  /** This one request is larger than the account may send. */
  | "over_allowance"
  /** The model or the endpoint is not there. */
  | "not_served"
  | "declined"
  | "rejected";

/** Servers disagree on statuses, so the body speaks first. The first row that matches decides. */
export const BODY_MEANINGS: readonly (readonly [Meaning, RegExp])[] = [
  // Ahead of overflow and credit, whose words they borrow.
  ["rate_limit", /in_flight_budget_exhausted/], // OpenRouter, as 402
  ["rate_limit", /RESOURCE_EXHAUSTED/], // Gemini
  ["over_allowance", /request too large for.{0,200}(per min|TPM)/is], // OpenAI, Groq

  ["overflow", /context_length_exceeded|exceeds the context window/i], // OpenAI
  ["overflow", /maximum context length/i], // OpenAI, vLLM, DeepSeek, OpenRouter
  ["overflow", /model's context length|longer than the maximum model length/i], // vLLM, SGLang
  ["overflow", /ContextWindowExceededError/], // LiteLLM
  ["overflow", /exceed_context_size_error|exceeds the available context size/i], // llama.cpp
  ["overflow", /prompt is too long|exceed context limit|input is too long for/i], // Anthropic, Bedrock
  ["overflow", /input token count.{0,40}exceeds the maximum/i], // Gemini
  ["overflow", /maximum prompt length is/i], // xAI
  ["overflow", /model_context_window_exceeded/], // Z.ai

  ["no_credit", /insufficient_quota|exceeded your current quota/i], // OpenAI
  ["no_credit", /credit_balance_exhausted|spend_limit_exceeded|billing_hard_limit/], // OpenAI
  ["no_credit", /budget_exceeded|budget has been exceeded|ExceededBudget/i], // LiteLLM
  ["no_credit", /used all available credits/i], // xAI
  ["no_credit", /credit balance is too low|spend(ing)?[ _]limit|API usage limits/i], // Anthropic
  ["no_credit", /can only afford|insufficient (credits|balance)|key limit exceeded/i], // OpenRouter, DeepSeek

  ["declined", /content_?policy_?violation|content_filter|content management policy/i], // OpenAI, Azure, LiteLLM
  ["declined", /requires moderation|(input|prompt|content) was flagged/i], // OpenRouter, OpenAI

  ["bad_key", /invalid_api_key|authentication_?error|incorrect API key|API key not valid/i],
  ["bad_key", /No connected db/], // LiteLLM with only a master key, as 400

  ["not_served", /model_not_found|invalid model name|not a valid model|unknown model|model not exist/i],
  ["not_served", /\bmodel\b\W+\S+ (does not exist|(was |is )?not found)/i],
];

/** For an error that came with 200 and named no status. */
export const STATUSLESS_MEANINGS: readonly (readonly [Meaning, RegExp])[] = [
  ["rate_limit", /rate[ _-]?limit|too many requests/i],
  ["transient", /overloaded|server_error|api_error|unavailable|time(d )?out|disconnect|try again/i],
  ["rejected", /invalid_request_error/],
];

export function meaningOfStatus(status: number): Meaning {
  if (status === 429) return "rate_limit";
  if (status === 408 || status === 409 || status >= 500) return "transient";
  if (status === 401 || status === 403 || status === 407) return "bad_key";
  if (status === 402) return "no_credit";
  if (status < 400 || status === 404 || status === 405 || status === 410) return "not_served";
  return "rejected";
}

/** Any reason not listed, such as `stop`, `end_turn` or `tool_calls`, ends a whole reply. */
export const FINISH_MEANINGS: ReadonlyMap<string, Meaning | "truncated"> = new Map([
  ["length", "truncated"],
  ["max_tokens", "truncated"],
  ["content_filter", "declined"],
  ["refusal", "declined"],
  ["safety", "declined"],
  ["sensitive", "declined"], // Z.ai
  ["model_context_window_exceeded", "overflow"], // Z.ai
  ["error", "transient"], // OpenRouter
  ["abort", "transient"], // vLLM
  ["network_error", "transient"], // Z.ai
  ["insufficient_system_resource", "transient"], // DeepSeek
]);

/** No retry mends a certificate, or an https:// URL for a plain server. */
export const PERMANENT_NETWORK_CODES = /CERT|UNABLE_TO_VERIFY|ERR_SSL_(WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG)/;
