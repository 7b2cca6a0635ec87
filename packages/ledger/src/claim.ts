import type { CellRecord } from "@astra/contract";
import type { Fence, Lease } from "./fence.js";
import { type CellChanges, changedRecord, releasedRecord } from "./transitions.js";

/** One cell, held. Each change is on disk when it resolves, or rejects with `LeaseLostError` and changes nothing. */
export interface Claim extends Lease {
  readonly record: CellRecord;
  advance(changes: CellChanges): Promise<void>;
  /** Lets go. A cell that was still under way becomes `interrupted` or `candidate-frozen`. */
  release(changes?: CellChanges): Promise<void>;
}

export function createClaim(fence: Fence, claimed: CellRecord): Claim {
  let record = claimed;
  const publish = async (next: CellRecord, after: "keep" | "release"): Promise<void> => {
    await fence.publish({ record: next }, after);
    record = next;
  };
  return {
    id: fence.id,
    abandoned: fence.abandoned,
    signal: fence.signal,
    get record(): CellRecord {
      return record;
    },
    assertHeld: () => fence.assertHeld(),
    advance: async (changes) => publish(changedRecord(record, changes), "keep"),
    release: async (changes = {}) => publish(releasedRecord(record, changes), "release"),
  };
}
