// For Astra's own packages. Nothing here is promised to users.

export type { FolderLease } from "./folder-lease.js";
export { folderHolder, leaseFolder } from "./folder-lease.js";
export { snapshotOf } from "./ledger.js";
