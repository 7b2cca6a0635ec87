export type { Claim } from "./claim.js";
export type { Lease } from "./fence.js";
export { LeaseLostError } from "./fence.js";
export type { FolderLease, Holder } from "./folder-lease.js";
export { folderHolder, leaseFolder } from "./folder-lease.js";
export type { ClaimOptions, ClaimOutcome, Ledger } from "./ledger.js";
export { openLedger, snapshotOf } from "./ledger.js";
export type { CellChanges } from "./transitions.js";
