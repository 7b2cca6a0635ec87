import fs from "node:fs";
import { Fence, type Lease, leasedEntrySchema } from "./fence.js";
import { type LeaseRecord, Owner } from "./owner.js";
import { probeProcess } from "./process-identity.js";
import { entryNumbers, readEntry } from "./sequence.js";

/** The process that holds a lease. */
export interface Holder {
  host: string;
  pid: number;
  /** It was seen running on this machine just now, so `pid` may be signalled. */
  isLocal: boolean;
}

export interface FolderLease extends Lease {
  release(): Promise<void>;
}

/** Makes this process the only holder of `dir`, a private folder kept for the purpose, by the rules that cells are held by. */
export async function leaseFolder(
  dir: string,
): Promise<{ kind: "taken"; lease: FolderLease } | { kind: "held"; holder: Holder }> {
  fs.mkdirSync(dir, { recursive: true, mode: 0o700 });
  const owner = new Owner(dir, 0o600);
  for (;;) {
    const newest = entryNumbers(dir).at(-1) ?? 0;
    const holder = liveHolder(dir, newest, owner);
    if (holder) {
      owner.close();
      return { kind: "held", holder };
    }
    const fence = await Fence.take(dir, newest + 1, owner, {});
    if (!fence) continue;
    const { id, abandoned, signal } = fence;
    const release = (): Promise<void> => fence.publish({}, "release").finally(() => owner.close());
    return { kind: "taken", lease: { id, abandoned, signal, assertHeld: () => fence.assertHeld(), release } };
  }
}

export function folderHolder(dir: string): Holder | null {
  return liveHolder(dir, entryNumbers(dir).at(-1) ?? 0, new Owner(dir));
}

export function describeHolder(lease: LeaseRecord): Holder {
  return { host: lease.host, pid: lease.pid, isLocal: probeProcess(lease) === "running" };
}

function liveHolder(dir: string, number: number, owner: Owner): Holder | null {
  const entry = number > 0 ? readEntry(dir, number, leasedEntrySchema) : null;
  const lease = entry?.kind === "whole" ? entry.body.lease : null;
  return lease && owner.stateOf(lease) === "live" ? describeHolder(lease) : null;
}
