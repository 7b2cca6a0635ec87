// For Astra's own packages. Nothing here is promised to users.

export { adviseWithFlags, optionOrFlag } from "./advice.js";
export { awakeMs, setAwakeTimeout, suspendedMs } from "./awake.js";
export type { RowIdentity, Snapshot, VariantInputs } from "./cell.js";
export {
  CELL_STATUSES,
  cellIdentityOf,
  cellIdentitySchema,
  cellRecordSchema,
  displayKeyOf,
  inputHashesSchema,
  isMadeElsewhere,
  nextGradeDir,
  rowKeyOf,
  rowOf,
  variantInputsSchema,
} from "./cell.js";
export { compiledOnUse } from "./compiled.js";
export {
  ASTRA_AGENT,
  DEFAULT_CONCURRENCY,
  DEFAULT_MAX_RETRIES,
  DEFAULT_REQUEST_TIMEOUT_SECONDS,
  DEFAULT_SANDBOX,
  DEFAULT_VARIANT,
  NO_REASONING,
  SETUP_TIMEOUT_SECONDS,
} from "./defaults.js";
export { endingSchema } from "./ending.js";
export { errorCode, errorMessage, jsonOrUndefined, quietly } from "./errors.js";
export { EXIT_CODES } from "./exit-codes.js";
export { compiledEventSchema, JOURNAL_VERSION, parseJournal } from "./journal.js";
export { EVERYDAY_LIMITS, limitsSchema } from "./limits.js";
export { ACTION_KINDS, isTextOnly, PROTOCOL_NAMES, TOKEN_CAP_FIELDS, type TokenCap } from "./model.js";
export { checkOption, mustBe, type OptionRule } from "./options.js";
export { generationStatusOf, judgeRun, verdictSchema } from "./ownership.js";
export {
  generationFileSchema,
  IMPORT_RECORD,
  ROOT_FILES,
  RUN_FILES,
  type StoredResult,
  storedResultSchema,
} from "./result.js";
export { maskRecord, maskSecrets, SECRET_MASK } from "./secrets.js";
export { SANDBOX_KINDS } from "./shell.js";
export { type SnapshotFile, snapshotFileSchema } from "./snapshot.js";
export { decodeBytes, jsonText, shellQuote, TEMPLATE_VARIABLE } from "./text.js";
export { withTimeout } from "./timeout.js";
export { MOST_PER_CALL } from "./usage.js";
export { isServiceUrl, OUTSIDE_FAULTS, PORT_PLACEHOLDER, VERIFIER_FORMATS } from "./verification.js";
