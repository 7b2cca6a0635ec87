export type { CellIdentity, CellRecord, CellStatus, InputHashes, Snapshot } from "./cell.js";
export { CELL_STATUSES, cellKeyOf, cellRecordSchema, displayKeyOf, inputHashesSchema } from "./cell.js";
export type { Ending } from "./ending.js";
export { endingSchema } from "./ending.js";
export { errorCode, errorMessage, RequestError } from "./errors.js";
export type { JournalEvent } from "./journal.js";
export { JOURNAL_VERSION, journalEventSchema, parseJournal } from "./journal.js";
export type { Limits } from "./limits.js";
export { DEFAULT_LIMITS, limitsSchema } from "./limits.js";
export type {
  CompleteOptions,
  Message,
  Model,
  ModelEvent,
  ModelFailure,
  ModelOutcome,
  ModelReply,
  TokenCap,
} from "./model.js";
export type { FailureOwner, Verdict } from "./ownership.js";
export { cellStatusOf, generationStatusOf, judge } from "./ownership.js";
export type { Receipt, Telemetry } from "./receipt.js";
export { receiptSchema, telemetrySchema } from "./receipt.js";
export type { Conditions, GenerationFile, RunMetrics, RunResult } from "./result.js";
export { generationFileSchema, RUN_FILES, runResultSchema } from "./result.js";
export { maskSecrets, SECRET_MASK } from "./secrets.js";
export type { CommandOptions, CommandResult, SandboxSettings, Shell } from "./shell.js";
export { SANDBOX_KINDS } from "./shell.js";
export type { Charge, Cost, CostSource, Usage } from "./usage.js";
export type { Check, Score, VerificationOutcome, VerificationSettings } from "./verification.js";
export { VERIFIER_FORMATS } from "./verification.js";
