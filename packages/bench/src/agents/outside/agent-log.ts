import fs from "node:fs";
import { promisify } from "node:util";
import { RUN_FILES } from "@astra/contract/internal";
import type { CellRun } from "../../cell/cell-run.js";

const RESTART_LINE = "\n[astra: the agent starts again on a fresh workspace]\n";

/**
 * Adds to `agent.log`, after whatever earlier starts wrote. Writes are synchronous, so an agent that outruns the disk
 * waits for it, and nothing piles up in memory.
 */
export async function withAgentLog<T>(
  { claim, folder }: CellRun,
  use: (write: (data: Uint8Array | string) => void) => Promise<T>,
): Promise<T> {
  const descriptor = fs.openSync(folder.path(RUN_FILES.agentLog), "a");
  const write = (data: Uint8Array | string): void => {
    claim.assertHeld();
    fs.writeFileSync(descriptor, data);
  };
  try {
    if (fs.fstatSync(descriptor).size > 0) write(RESTART_LINE);
    const result = await use(write);
    await promisify(fs.fdatasync)(descriptor);
    return result;
  } finally {
    fs.closeSync(descriptor);
  }
}
