export type { Claim } from "./claim.js";
export type { AbandonedLease, Lease } from "./fence.js";
export { LeaseLostError } from "./fence.js";
export type { Holder } from "./folder-lease.js";
export type { ClaimOptions, ClaimOutcome, Ledger, LedgerOptions } from "./ledger.js";
export { openLedger } from "./ledger.js";
export type { CellChanges } from "./transitions.js";
