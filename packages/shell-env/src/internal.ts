// For Astra's own packages. Nothing here is promised to users.

export type { Loopback } from "./backend.js";
export { copyIn, filterArchive, outputOf, unpackAsUser } from "./container/archive.js";
export { Container, type ContainerOptions, type Role } from "./container/container.js";
export { restoreSnapshot } from "./container/restore.js";
export {
  changedPathsOf,
  digestOf,
  entriesInArchive,
  snapshotContainer,
  unpackFilesBelow,
} from "./container/snapshot.js";
export { KILLED } from "./helper.js";
export { openLoopback } from "./loopback.js";
export { SANDBOX } from "./option-rules.js";
export { markVariable, newMark } from "./processes/marks.js";
export { type DiskSize, diskShortage } from "./resources/disk-space.js";
export { freeExcess, sizeOnDisk } from "./resources/files.js";
export { bytesOf, DEFAULT_RESOURCE_LIMITS } from "./resources/limits.js";
export { type Excess, ResourceWatch } from "./resources/watch.js";
export { sandboxForSetup } from "./sandbox.js";
export { type CommandEnvironment, commandEnvironment, withoutGitLocations } from "./secrets/command-environment.js";
export { secretsIn } from "./secrets/passed-secrets.js";
export { queueSecrets } from "./secrets/queue-secrets.js";
export { canShowAt } from "./view/access.js";
