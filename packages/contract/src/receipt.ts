import * as z from "zod";
import { sha256Schema } from "./cell.js";
import { failureCategorySchema, failureKindSchema } from "./model.js";
import { countSchema } from "./usage.js";

const digest = { byteLength: countSchema, sha256: sha256Schema };

const common = {
  schema: z.literal("astra-benchmark-result/v1"),
  runId: z.string(),
  retryable: z.boolean(),
  /** Of the error text, which a receipt never holds. */
  diagnostic: z.strictObject(digest),
  telemetry: z.strictObject({ artifact: z.string(), ...digest }),
  provider: z.null(),
  event: z.null(),
  category: z.null(),
};

/** What `--result-file` publishes: how the agent's run ended, in a closed set of words. It says nothing of the grade. */
export const receiptSchema = z.discriminatedUnion("outcome", [
  z.strictObject({
    ...common,
    outcome: z.literal("completed"),
    terminalOwner: z.literal("task"),
    code: z.literal("ok"),
    kind: z.literal("workflow_complete"),
  }),
  z.strictObject({
    ...common,
    outcome: z.literal("task_failure"),
    terminalOwner: z.literal("task"),
    code: z.enum(["max_iterations", "structured_output_invalid"]),
    kind: z.literal("declared_failure"),
  }),
  z.strictObject({
    ...common,
    outcome: z.literal("provider_failure"),
    terminalOwner: z.literal("provider"),
    code: z.enum(["crash", "refusal"]),
    kind: failureKindSchema,
    provider: z.string(),
    event: z.enum(["terminal_error", "turn.failed"]),
    category: failureCategorySchema,
  }),
  z.strictObject({
    ...common,
    outcome: z.literal("engine_failure"),
    terminalOwner: z.literal("engine"),
    code: z.literal("engine_failed"),
    kind: z.literal("declared_failure"),
  }),
  z.strictObject({
    ...common,
    outcome: z.literal("cancelled"),
    terminalOwner: z.literal("controller"),
    code: z.literal("cancelled"),
    kind: z.literal("controlled_cancellation"),
  }),
]);
/** A receipt that has passed `receiptSchema`. */
export type Receipt = z.infer<typeof receiptSchema>;

const roleTokensSchema = z.strictObject({
  /** Cache reads and writes included. */
  inputTokens: countSchema,
  outputTokens: countSchema,
  cacheReadInputTokens: countSchema,
  cacheCreationInputTokens: countSchema,
  totalCostUsd: z.number().nonnegative().nullable(),
  count: countSchema,
});

/** The file beside a receipt, which names its size and hash. */
export const telemetrySchema = z.strictObject({
  schema: z.literal("astra-benchmark-telemetry/v1"),
  runId: z.string(),
  messageCount: countSchema,
  tokensByRole: z.strictObject({ executor: roleTokensSchema, reviewer: roleTokensSchema, _total: roleTokensSchema }),
});
/** A telemetry file that has passed `telemetrySchema`. */
export type Telemetry = z.infer<typeof telemetrySchema>;
