import type {
  ActionKind,
  CompleteOptions,
  Message,
  Model,
  ModelEvent,
  ModelOutcome,
  ProtocolName,
} from "@astra/contract";
import { RequestError } from "@astra/contract";
import {
  checkOption,
  DEFAULT_MAX_RETRIES,
  DEFAULT_REQUEST_TIMEOUT_SECONDS,
  mustBe,
  NO_REASONING,
  TOKEN_CAP_FIELDS,
} from "@astra/contract/internal";
import { attempt, isTruncated } from "./attempt.js";
import { defaultCap, wasThinking } from "./default-cap.js";
import { Fallbacks } from "./fallbacks.js";
import type { ModelClient } from "./model-client.js";
import { COMPLETE_OPTIONS } from "./option-rules.js";
import { Pacing } from "./pacing.js";

const ABORTED: ModelOutcome = { kind: "aborted" };

/** How one model is called. */
export interface ModelSettings {
  /** Sent as the protocol's effort, unless it is `none`, `off` or empty. */
  reasoning: string;
  /** The cap on one reply. The default is 8192, or 32768 with a reasoning level, and grows if thinking fills it. */
  maxTokens?: number | null;
  maxRetries: number;
  /** The longest wait for a reply to start, or to grow; 0 is no limit. */
  requestTimeoutSeconds: number;
  /** The default is the gateway's. */
  protocol?: ProtocolName;
  /** The default is the gateway's, or else `text` on `chat` and `tools` on the other protocols. */
  actions?: ActionKind;
  /** Further fields for each request, such as `temperature`. */
  params?: Readonly<Record<string, unknown>>;
}

/** Fields that `params` must not set, since a run would then not be what its results describe. */
const OWN_FIELDS = [
  "model",
  "messages",
  "input",
  "system",
  "instructions",
  "tools",
  "stream",
  "stream_options",
  "store",
];

export function createModel(client: ModelClient, given: ModelSettings): Model {
  const { id, connection } = client;
  // Plain JavaScript may leave these out.
  const settings = withCheckedParams({
    ...given,
    reasoning: given.reasoning ?? NO_REASONING,
    maxRetries: given.maxRetries ?? DEFAULT_MAX_RETRIES,
    requestTimeoutSeconds: given.requestTimeoutSeconds ?? DEFAULT_REQUEST_TIMEOUT_SECONDS,
  });
  return {
    id: client.history.origin.model,
    actions: settings.actions,
    async complete(messages, options): Promise<ModelOutcome> {
      checkOption("messages", messages, mustBe.array);
      checkOption("options", options, COMPLETE_OPTIONS);
      return call(client, settings, messages, options);
    },
    estimateCost: async (usage) => (await connection.prices.chargeOf(id, { usage, reportedUsd: null })).cost,
  };
}

/** A cap among the `params` becomes `maxTokens`, since a reply is judged by its cap. */
function withCheckedParams(settings: ModelSettings): ModelSettings {
  const fields = Object.entries(settings.params ?? {});
  const [clash] = fields.find(([name]) => OWN_FIELDS.includes(name)) ?? [];
  if (clash) throw new RequestError(`params cannot set ${clash}, which Astra writes itself. Leave it out`);
  const cap = fields.find(
    ([name, value]) => TOKEN_CAP_FIELDS.some((field) => field === name) && Number.isInteger(value) && Number(value) > 0,
  );
  const params = Object.fromEntries(fields.filter((field) => field !== cap));
  return { ...settings, params, maxTokens: cap ? Number(cap[1]) : settings.maxTokens };
}

/** One call to a model, through all its attempts. */
async function call(
  client: ModelClient,
  { reasoning, maxTokens, maxRetries, requestTimeoutSeconds: timeoutSeconds, params }: ModelSettings,
  messages: readonly Message[],
  { signal, tools, onEvent }: CompleteOptions,
): Promise<ModelOutcome> {
  const { history } = client;
  const { protocol } = client.connection;
  const emit = (event: ModelEvent): void => onEvent?.(event);
  const effort = /^(none|off|)$/i.test(reasoning) ? undefined : reasoning;
  const fallbacks = new Fallbacks(client, maxTokens || defaultCap(effort), Boolean(maxTokens));
  const pacing = new Pacing(client, maxRetries);

  const outcome = await pacing.run(signal, emit, async (send, slot): Promise<ModelOutcome | null> => {
    if (!signal.aborted) emit({ type: "request" });
    if (signal.aborted) return ABORTED;
    const shape = fallbacks.shape();
    const request = {
      model: client.id,
      effort,
      messages: history.sendable(messages, tools !== undefined),
      tools,
      params,
    };
    const { bytes: body, recycle } = protocol.requestBody(request, shape);
    const cap = shape.cap?.value;
    const result = await attempt(send, { protocol, body, cap, timeoutSeconds, signal, emit });
    if (result.kind !== "reply") {
      const problem = result.kind === "problem" ? result.problem : null;
      // Other calls must hear of a rate limit before anything is awaited.
      const goesOn =
        problem &&
        (history.adapt(messages, problem) || fallbacks.adapt(shape, problem) || pacing.mayRetry(problem, slot));
      emit(await client.failedAttempt(result));
      if (!problem) return ABORTED;
      return goesOn ? null : client.giveUp(problem);
    }
    recycle();
    client.throttle.succeeded();
    fallbacks.remember();
    // A cap that the account lowered matters only if it cut the reply off. Such a reply must not be scored.
    if (isTruncated(result) && fallbacks.shortage) {
      const message = `The reply was cut off at ${cap} tokens, all that the account allowed`;
      emit(await client.failedAttempt(result, message));
      return client.giveUp(fallbacks.shortage);
    }
    if (isTruncated(result) && cap && wasThinking(result, cap) && fallbacks.raiseCap(cap)) {
      emit(await client.failedAttempt(result, `The model's thinking filled the default cap of ${cap} tokens`));
      return null;
    }
    const reply = { ...(await client.replyOf(result)), ...client.continuationOf(result, tools !== undefined) };
    return { kind: "reply", reply: { ...reply, tokenCap: shape.cap } };
  });
  return outcome ?? ABORTED;
}
