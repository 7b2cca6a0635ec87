export {
  type CommandEnvironment,
  commandEnvironment,
  queueSecrets,
  secretsIn,
  withoutGitLocations,
} from "@astra/shell-env/internal";
export { Checkpoints, UNDO_LIMITS } from "./checkpoints/checkpoints.js";
export type { UndoOptions, UndoResult } from "./checkpoints/revert.js";
export type { ChangedPath } from "./checkpoints/summary.js";
export { environmentWithoutKeys } from "./command-environment.js";
export { assertDiskRoom, DISK_REMEDY, diskShortage, isDiskTrouble } from "./disk.js";
export { readFolderNotes } from "./folder-notes.js";
export { type Checkout, checkoutOf } from "./git.js";
export { listModels } from "./list-models.js";
export { accessSourcesOf, type GatewayChoice, type Models, type OpenGateway, openModels } from "./models.js";
export { readStored } from "./read-stored.js";
export type { SessionEntry } from "./sessions.js";
export {
  endLeftovers,
  findSession,
  indexSession,
  listSessionEntries,
  newSessionId,
  sessionFolder,
} from "./sessions.js";
