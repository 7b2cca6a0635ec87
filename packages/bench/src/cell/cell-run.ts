import type { Conditions, Ending } from "@astra/contract";
import { errorMessage } from "@astra/contract/internal";
import { type Claim, LeaseLostError } from "@astra/ledger";
import type { Sandbox } from "@astra/shell-env";
import type { Call } from "../call/call.js";
import { DISK_REMEDY, isDiskTrouble } from "../call/disk.js";
import type { PlannedCell } from "../plan/types.js";
import { ASTRA_VERSION } from "../version.js";
import type { RunFolder } from "./run-folder.js";

/** One cell while this process holds it. */
export interface CellRun {
  call: Call;
  cell: PlannedCell;
  claim: Claim;
  folder: RunFolder;
  sandbox: Sandbox;
  /** Aborts when the call is stopped or the lease is lost. */
  signal: AbortSignal;
}

export function conditionsOf({ cell, sandbox }: CellRun): Conditions {
  return {
    limits: cell.task.settings.limits,
    tokenCap: null,
    sandbox: sandbox.kind,
    network: sandbox.network,
    container: sandbox.container,
    platform: `${process.platform}-${process.arch}`,
    agentCommand: cell.task.project.agents[cell.agent]?.command ?? null,
    astraVersion: ASTRA_VERSION,
  };
}

/** Reads anything thrown during a run as an ending that is never the model's. A lost lease is thrown on. */
export function endingOfTrouble(
  { call, claim }: CellRun,
  error: unknown,
): Extract<Ending, { exitStatus: "Interrupted" | "Error" }> {
  if (error instanceof LeaseLostError) throw error;
  claim.assertHeld();
  if (call.signal.aborted)
    return { exitStatus: "Interrupted", cause: "signal", error: errorMessage(call.signal.reason) };
  if (isDiskTrouble(error))
    return { exitStatus: "Interrupted", cause: "disk", error: `${errorMessage(error)}. ${DISK_REMEDY}` };
  return { exitStatus: "Error", error: errorMessage(error) };
}

/** For what is wrong with one run's own files. */
export function redoHint({ claim }: Pick<CellRun, "claim">): string {
  return `Restore it, or start afresh with --redo ${claim.record.runPath}`;
}
