// For Astra's own packages. Nothing here is promised to users.

export type { Snapshot } from "./cell.js";
export { cellRecordSchema, displayKeyOf, inputHashesSchema } from "./cell.js";
export { compiledOnUse } from "./compiled.js";
export { endingSchema } from "./ending.js";
export { errorCode, errorMessage } from "./errors.js";
export { compiledEventSchema, JOURNAL_VERSION, parseJournal } from "./journal.js";
export { limitsSchema } from "./limits.js";
export type { TokenCap } from "./model.js";
export { generationStatusOf } from "./ownership.js";
export { generationFileSchema, RUN_FILES } from "./result.js";
export { maskSecrets, SECRET_MASK } from "./secrets.js";
export { SANDBOX_KINDS } from "./shell.js";
export { VERIFIER_FORMATS } from "./verification.js";
