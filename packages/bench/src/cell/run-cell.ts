// The one path that every cell takes: claim, generate, freeze, verify, record.
import { type CellRecord, type Ending, judge, type RunResult, type Verdict } from "@astra/contract";
import { errorMessage, RUN_FILES } from "@astra/contract/internal";
import { type Claim, type ClaimOptions, LeaseLostError } from "@astra/ledger";
import type { Call } from "../call/call.js";
import { DISK_REMEDY, isDiskTrouble } from "../call/disk.js";
import type { PlannedCell } from "../plan/types.js";
import { finishSettingAside } from "./attempts.js";
import { type CellRun, endingOfTrouble } from "./cell-run.js";
import { generate } from "./generate.js";
import { type Generated, readGeneration } from "./generation-file.js";
import { grade } from "./grade.js";
import { journalledUsd } from "./journal.js";
import { GRADE_FILES, recordInterruption, recordResult, withoutGrade } from "./record-result.js";
import { RunFolder } from "./run-folder.js";
import { noteVerifier } from "./saved-run.js";
import { endLeftovers, shutOutEarlierHolders } from "./takeover.js";

export type CellOutcome =
  | { kind: "held" | "declined" }
  /** `ending` is null when the agent had stopped in an earlier call. Without a `result`, `problem` says why. */
  | { kind: "ended"; ending: Ending | null; result: RunResult | null; problem: string | null };

type Ended = Extract<CellOutcome, { kind: "ended" }>;

export interface Taking extends ClaimOptions {
  /** Runs once the folder is safe to work in, before any of its files are replaced. */
  prepare?: (run: CellRun) => Promise<void>;
}

/** Never rejects: whatever goes wrong with one cell is that cell's outcome. */
export async function runCell(
  call: Call,
  cell: PlannedCell,
  planned: CellRecord,
  taking: Taking,
): Promise<CellOutcome> {
  let claim: Claim | undefined;
  let outcome: Ended;
  try {
    const taken = await call.ledger.claim(planned.cellKey, taking);
    if (taken.kind === "damaged") throw new Error(taken.record.error ?? "its record is damaged");
    if (taken.kind !== "claimed") return { kind: taken.kind };
    claim = taken.claim;
    const resumed = planned.status !== "pending" && !cell.redo && !taking.prepare;
    call.emit({ type: "cell_started", record: claim.record, resumed });
    outcome = await runClaimed(call, cell, claim, taking);
  } catch (error) {
    if (error instanceof LeaseLostError) {
      call.warn(`${planned.runPath} was taken over by another process, so this one stopped without writing`);
      return { kind: "held" };
    }
    outcome = await giveUp(call, claim, error);
  }
  call.emit({ type: "cell_ended", record: claim?.record ?? planned, result: outcome.result, problem: outcome.problem });
  return outcome;
}

async function runClaimed(call: Call, cell: PlannedCell, claim: Claim, { prepare }: Taking): Promise<Ended> {
  const folder = new RunFolder(call.ledger.root, claim);
  const signal = AbortSignal.any([call.signal, claim.signal]);
  const run: CellRun = { call, cell, claim, folder, signal, sandbox: await call.sandboxOf(cell.task) };
  try {
    await endLeftovers(run);
    await finishSettingAside(run);
    await folder.open();
    await shutOutEarlierHolders(run);
    await prepare?.(run);
    const isFrozen = claim.record.candidateSha256 !== null;
    folder.discard(...GRADE_FILES, RUN_FILES.page, ...(isFrozen ? [] : [RUN_FILES.patch]));
    if (isFrozen) await noteVerifier(run);
    return await finish(run, isFrozen ? readGeneration(run) : await generate(run));
  } catch (error) {
    await folder.close().catch(() => {});
    // Once the staging folder has been taken away, a lost lease shows as a missing file.
    claim.assertHeld();
    throw error;
  }
}

async function finish(run: CellRun, generated: Generated): Promise<Ended> {
  const { ending } = generated;
  const interrupt = async (problem: string): Promise<Ended> => {
    await recordInterruption(run, generated, problem);
    return { kind: "ended", ending, result: null, problem };
  };
  if (ending?.exitStatus === "Interrupted") return interrupt(ending.error);
  let verdict: Verdict;
  try {
    verdict = await grade(run, generated);
  } catch (error) {
    const trouble = endingOfTrouble(run, error);
    if (trouble.exitStatus === "Interrupted") return interrupt(trouble.error);
    verdict = judge({ kind: "infrastructure", error: trouble.error });
  }
  return { kind: "ended", ending, result: await recordResult(run, generated, verdict), problem: null };
}

/** For trouble that kept even a result from being written. */
async function giveUp(call: Call, claim: Claim | undefined, cause: unknown): Promise<Ended> {
  const mayPass = isDiskTrouble(cause) || call.signal.aborted;
  const problem = isDiskTrouble(cause) ? `${errorMessage(cause)}. ${DISK_REMEDY}` : errorMessage(cause);
  if (claim) {
    const evidence = claim.record.candidateSha256 === null ? {} : withoutGrade(claim.record.evidence);
    const spentUsd = Math.max(
      claim.record.spentUsd,
      claim.record.sessionId ? journalledUsd(call.ledger.root, claim.record) : 0,
    );
    const failed = mayPass ? {} : ({ status: "failed", failureOwner: "infrastructure" } as const);
    // A completed cell has lost nothing yet. If even this write fails, the cell is taken over like any other whose holder has gone.
    const changes = claim.record.status === "completed" ? {} : { ...failed, error: problem, evidence, spentUsd };
    await claim.release(changes).catch(() => {});
  }
  const ending: Ending = call.signal.aborted
    ? { exitStatus: "Interrupted", cause: "signal", error: problem }
    : { exitStatus: "Error", error: problem };
  return { kind: "ended", ending, result: null, problem };
}
