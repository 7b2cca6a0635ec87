import * as z from "zod";
import { cellIdentitySchema, sha256Schema } from "./cell.js";
import { exitStatusSchema } from "./ending.js";
import { limitNameSchema, limitsSchema } from "./limits.js";
import { ACTION_KINDS, PROTOCOL_NAMES, tokenCapSchema } from "./model.js";
import { generationStatusSchema, verdictSchema } from "./ownership.js";
import { costSourceSchema, countSchema } from "./usage.js";
import { OUTSIDE_FAULTS } from "./verification.js";

/** The names at the top of an output root that are Astra's own. */
export const ROOT_FILES: readonly string[] = ["ledger", "benchmark.json", "metrics.csv", "report.html"];

/** In a task that was made from a commit: what the import found out about it. */
export const IMPORT_RECORD = ".astra/import.json";

/** The files of a run's folder. */
export const RUN_FILES = {
  workspace: "workspace",
  /** What `astra prune` leaves in place of the workspace. */
  workspacePack: "workspace.pack",
  task: "task.md",
  project: "project.json",
  journal: "events.jsonl",
  trajectory: "trajectory.json",
  generation: "generation.json",
  /** A git patch from the task's workspace to the frozen candidate. */
  patch: "changes.patch",
  /** For a candidate that is a container: the files that it changed, and their list. */
  snapshotArchive: "snapshot.tar.gz",
  snapshot: "snapshot.json",
  agentLog: "agent.log",
  verifierReport: "verifier.json",
  verifierLog: "verifier.log",
  result: "result.json",
  metrics: "metrics.csv",
  page: "run.html",
} as const;

const runMetricsSchema = z.object({
  exit_status: exitStatusSchema,
  /** The limit behind `LimitsExceeded`. */
  limit: limitNameSchema.nullable(),
  steps: countSchema,
  n_calls: countSchema,
  n_retries: countSchema,
  commands: countSchema,
  failed_commands: countSchema,
  format_errors: countSchema,
  declined: countSchema,
  truncated_replies: countSchema,
  unmetered_calls: countSchema,
  elapsed_seconds: z.number().nonnegative(),
  prompt_tokens: countSchema,
  completion_tokens: countSchema,
  cached_tokens: countSchema,
  cache_write_tokens: countSchema,
  reasoning_tokens: countSchema,
  total_tokens: countSchema,
  last_context_tokens: countSchema,
  cost_usd: z.number().nonnegative().nullable(),
  cost_source: costSourceSchema,
});
/** What a run used, under the names of its `metrics.csv` columns. */
export type RunMetrics = z.infer<typeof runMetricsSchema>;

const conditionsSchema = z.object({
  limits: limitsSchema,
  /** As last sent. Null where none was. */
  tokenCap: tokenCapSchema.nullable(),
  sandbox: z.enum(["none", "bubblewrap", "container"]),
  network: z.boolean(),
  /** True if `setup_command` alone had the network. */
  setupNetwork: z.boolean().optional(),
  container: z
    .object({
      image: z.string(),
      memory: z.string().nullable(),
      cpus: z.number().nullable(),
      imageId: z.string().optional(),
      engine: z.string().optional(),
    })
    .nullable(),
  /** The limits that `[sandbox]` sets on disk and, outside a container, on memory. Absent if it sets none. */
  resources: z.object({ disk: z.string().optional(), memory: z.string().optional() }).optional(),
  platform: z.string(),
  agentCommand: z.string().nullable(),
  astraVersion: z.string(),
  /** Its URL, less all that could be a secret. Absent if the run called no model, and in older files. */
  gateway: z.string().optional(),
  /** The provider that `MODEL@NAME` named. */
  provider: z.string().optional(),
  /** How Astra's own agent called its model. Older files lack both, and mean `chat` and `text`. */
  protocol: z.enum(PROTOCOL_NAMES).optional(),
  actions: z.enum(ACTION_KINDS).optional(),
  /** Whether it could go on from a summary when its context was full. Older files lack it, and mean false. */
  compact: z.boolean().optional(),
  /** Of the prompts and observations that it began with. Older files lack it, and mean 1. */
  promptVersion: z.int().positive().optional(),
  /** The version of a ready agent. */
  agentVersion: z.string().optional(),
});
/** What, besides the task and the model, could have changed a score. */
export type Conditions = z.infer<typeof conditionsSchema>;

const generationSchema = z.object({
  status: generationStatusSchema,
  error: z.string().nullable(),
  sessionId: z.string(),
  candidateSha256: sha256Schema.nullable(),
  ...runMetricsSchema.shape,
});

export const generationFileSchema = z.object({
  schema: z.literal("astra-generation/v1"),
  ...generationSchema.shape,
  status: z.enum([...generationStatusSchema.options, "interrupted"]),
  finishedAt: z.string(),
  conditions: conditionsSchema,
  /** What hit its commands from outside, if anything did. */
  outsideFault: z.enum(OUTSIDE_FAULTS).optional(),
});
/** `generation.json`: written each time the agent stops, so an interrupted run has one too. */
export type GenerationFile = z.infer<typeof generationFileSchema>;

/** `result.json`: written for `completed` and `failed` cells. */
export const runResultSchema = z.object({
  schema: z.literal("astra-run-result/v1"),
  task: z.object({ id: z.string(), version: z.int(), type: z.enum(["brownfield", "greenfield"]) }),
  cell: z.object({ cellKey: z.string(), displayKey: z.string(), ...cellIdentitySchema.shape }),
  generation: generationSchema,
  verification: verdictSchema,
  artifacts: z.object({ runPath: z.string(), candidateSha256: sha256Schema.nullable() }),
  conditions: conditionsSchema,
  finishedAt: z.string(),
});
/** A `result.json` that has passed `runResultSchema`. */
export type RunResult = z.infer<typeof runResultSchema>;

/** `result.json` for a candidate that was made elsewhere. Nobody measured its making, so it has no figures for that. */
export const gradeResultSchema = runResultSchema.extend({
  schema: z.literal("astra-grade-result/v1"),
  task: runResultSchema.shape.task.omit({ type: true }),
  generation: z.null(),
  conditions: z.null(),
  /** Where it was graded. Null if Astra did not grade it. */
  sandbox: conditionsSchema.shape.sandbox.nullable(),
});

export const storedResultSchema = z.discriminatedUnion("schema", [runResultSchema, gradeResultSchema]);
/** Any `result.json`. */
export type StoredResult = z.infer<typeof storedResultSchema>;
