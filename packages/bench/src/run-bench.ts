import type { CellRecord } from "@astra/contract";
import { openLedger } from "@astra/ledger";
import type { Run } from "@astra/report";
import { checkRelayReach } from "./agents/outside/relay.js";
import { type Call, type CallOptions, withCall } from "./call/call.js";
import { type Job, needsOf, registerJobs, runJobs } from "./call/jobs.js";
import { prepareReceipt } from "./call/receipt.js";
import { type Viewed, withViews } from "./call/views.js";
import type { Plan } from "./plan/types.js";

/** What `runBench` takes beside the plan. */
export interface BenchOptions extends CallOptions {
  /** Where to publish a receipt. The plan must have exactly one cell. */
  resultFile?: string;
}

/** How a call left its cells and the output root. */
export interface BenchOutcome {
  root: string;
  /** The call's own cells, as they stand at its end. */
  records: CellRecord[];
  /** Those that failed or were left undone, and that no live process holds. */
  unfinished: CellRecord[];
  /** Those that another live process holds. */
  held: CellRecord[];
  /** Why cells were held back. */
  reasons: string[];
  /** Every run of the output root. */
  runs: Run[];
  /** Null if the report could not be written. */
  reportPath: string | null;
  /** With `resultFile`: the exit code that goes with the receipt. */
  receiptExitCode?: number;
}

/** Does what is missing of a plan. It throws `RequestError` only before any model call or run folder. */
export async function runBench(plan: Plan, options: BenchOptions): Promise<BenchOutcome> {
  const ledger = openLedger(plan.root);
  const issueReceipt = options.resultFile === undefined ? null : prepareReceipt(plan, ledger, options.resultFile);
  return withCall(plan, ledger, await needsOf(plan, ledger), options, async (call) => {
    for (const cell of plan.cells) await checkRelayReach(call, cell);
    const jobs = await registerJobs(call);
    const viewed = await withViews(call, (views) => runJobs(call, jobs, views));
    const outcome = outcomeOf(call, jobs, viewed);
    return issueReceipt && jobs[0] ? { ...outcome, receiptExitCode: await issueReceipt(call, jobs[0]) } : outcome;
  });
}

export function outcomeOf(
  { ledger, admission }: Call,
  jobs: readonly Job[],
  { runs, reportPath }: Viewed,
): BenchOutcome {
  const outcome: BenchOutcome = {
    root: ledger.root,
    records: [],
    unfinished: [],
    held: [],
    reasons: [...admission.reasons],
    runs,
    reportPath,
  };
  for (const job of jobs) {
    const record = ledger.record(job.record.cellKey) ?? job.record;
    outcome.records.push(record);
    // A cell that was to be redone or regraded is still `completed` if that never began.
    const isUntouched =
      record.updatedAt === job.record.updatedAt || (job.outcome?.kind === "ended" && !job.outcome.result);
    if (record.status === "completed" && !(job.isWanted && isUntouched)) continue;
    outcome[ledger.holderOf(record.cellKey) ? "held" : "unfinished"].push(record);
  }
  return outcome;
}
