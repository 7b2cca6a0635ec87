import * as z from "zod";
import { type Charge, type Cost, chargeSchema, type Usage } from "./usage.js";

export const PROTOCOL_NAMES = ["chat", "messages", "responses"] as const;
/** Chat completions, Anthropic's Messages, or OpenAI's Responses. */
export type ProtocolName = (typeof PROTOCOL_NAMES)[number];

export const ACTION_KINDS = ["text", "tools"] as const;
/** How a model asks for a command: in a fenced block of its text, or by a call of the tool `bash`. */
export type ActionKind = (typeof ACTION_KINDS)[number];

/** A tool that a model may call. `parameters` is a JSON Schema. */
export interface Tool {
  readonly name: string;
  readonly description: string;
  readonly parameters: Readonly<Record<string, unknown>>;
}

const toolCallSchema = z.object({ id: z.string(), name: z.string(), arguments: z.string() });
/** A model's call of a tool. `arguments` is as the model wrote it, and may not be JSON. */
export type ToolCall = z.infer<typeof toolCallSchema>;

const nativeReplySchema = z.object({
  protocol: z.string(),
  model: z.string(),
  items: z.array(z.record(z.string(), z.unknown())),
});
/** A reply in its server's own form, with reasoning and signatures. Only the model that wrote it gets it back. */
export type NativeReply = z.infer<typeof nativeReplySchema>;

/** Never changed once made, so a model may cache its encoding by identity. */
export interface Message {
  readonly role: "system" | "user" | "assistant";
  readonly content: string;
  /** On an assistant message. The next messages answer them, one each, in order. */
  readonly toolCalls?: readonly ToolCall[];
  /** On a user message that is the result of a tool call. */
  readonly toolCallId?: string;
  /** On an assistant message. */
  readonly native?: NativeReply;
}

export function isTextOnly({ toolCalls, toolCallId, native }: Message): boolean {
  return !toolCalls && toolCallId === undefined && !native;
}

/** The names that servers have for the cap on one reply. */
export const TOKEN_CAP_FIELDS = ["max_tokens", "max_completion_tokens", "max_output_tokens"] as const;

/** The cap on one reply, as it was sent. */
export const tokenCapSchema = z.object({
  parameter: z.enum(TOKEN_CAP_FIELDS),
  value: z.int().positive(),
});
export type TokenCap = z.infer<typeof tokenCapSchema>;

export const modelReplySchema = z.object({
  text: z.string(),
  /** Reasoning that the server sent apart from the text, for reading. What goes back to the model is in `native`. */
  reasoning: z.string().optional(),
  /** If the reply is `truncated`, the last of them may be incomplete. */
  toolCalls: z.array(toolCallSchema).optional(),
  native: nativeReplySchema.optional(),
  /** The token cap cut the reply off. */
  truncated: z.boolean(),
  charge: chargeSchema,
  tokenCap: tokenCapSchema.optional(),
  /** The model tried to call a tool, whether or not the server let the call through. */
  calledTool: z.boolean().optional(),
  /** It was cut short before its usage came. Like an abandoned attempt, it is in no total. */
  unmetered: z.boolean().optional(),
});
/** A model's answer, and what it was billed. */
export type ModelReply = z.infer<typeof modelReplySchema>;

export const failureKindSchema = z.enum([
  "rate-limit",
  "status-retryable",
  "status-permanent",
  "code-retryable",
  "retryable-pattern",
  "permanent-pattern",
  "unknown-retryable",
]);
export const failureCategorySchema = z.enum(["authentication", "quota", "transient", "permanent", "unknown"]);

export const modelFailureSchema = z.object({
  kind: failureKindSchema,
  category: failureCategorySchema,
  /** Free of secrets, and fit to show. */
  message: z.string(),
  /** The same call may succeed later: the retries ran out. */
  retryable: z.boolean(),
  /** The provider declined the content. */
  refusal: z.boolean(),
  /** Every call to this model would fail alike: a bad key, no credit, an unknown model. */
  affectsAllCalls: z.boolean(),
});
/** Why a call got no reply, and whether another could. */
export type ModelFailure = z.infer<typeof modelFailureSchema>;

/** How a call ended. */
export type ModelOutcome =
  | { kind: "reply"; reply: ModelReply }
  | { kind: "context_overflow"; message: string }
  | { kind: "failure"; failure: ModelFailure }
  | { kind: "aborted" };

/** What a `Model` may tell its caller during a call. */
export type ModelEvent =
  /** Backing off, or held by a rate limit, until the next `request`. This time is off the run's clock. */
  | { type: "waiting" }
  /**
   * An attempt is about to be sent. A listener that aborts the signal now prevents it. The wall limit cuts an attempt
   * that was announced only while its `text` or `reasoning` is coming.
   */
  | { type: "request" }
  /** While the model writes a tool call, `text` is empty and `toolInput` is the next piece of its arguments. */
  | { type: "text"; text: string; toolInput?: string }
  | { type: "reasoning"; text: string }
  /**
   * An attempt that was sent gave no reply, and any text it streamed is void. Its time is off the run's clock.
   * `charge` is what it was billed, if the gateway said. `unmetered` marks one that was abandoned with no usage, and so
   * may have cost something.
   */
  | { type: "attempt_failed"; error: string; charge: Charge | null; unmetered: boolean };

/** How the caller of a `Model` cancels and follows one call. */
export interface CompleteOptions {
  signal: AbortSignal;
  /** What the model may call. Absent when its commands are text. */
  tools?: readonly Tool[];
  /** Called synchronously. What it throws, `complete` rejects with. */
  onEvent?: (event: ModelEvent) => void;
}

/** Answers a conversation, retrying as it sees fit. Failures are outcomes; events are optional. */
export interface Model {
  readonly id: string;
  /** The kind of action that it is meant to be run with, for `openingMessages`. */
  readonly actions?: ActionKind;
  complete(messages: readonly Message[], options: CompleteOptions): Promise<ModelOutcome>;
  /** Prices a call by what is known now, so that a run stopped for an unknown cost can go on once prices are set. */
  estimateCost?(usage: Usage): Promise<Cost>;
}
