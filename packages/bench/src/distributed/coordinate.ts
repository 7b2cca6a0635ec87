// A call that plans, watches and reports like any other, while other processes run its cells.
import { RequestError } from "@astra/contract";
import { openLedger } from "@astra/ledger";
import { type Call, type CallOptions, tokenNamesOf, withCall } from "../call/call.js";
import { type Job, needsOf, registerJobs } from "../call/jobs.js";
import { withViews } from "../call/views.js";
import { savedRunOf } from "../cell/saved-run.js";
import { real } from "../plan/find-run.js";
import type { Plan } from "../plan/types.js";
import { type BenchOutcome, outcomeOf } from "../run-bench.js";
import { newSessionId } from "../sessions.js";
import { ORDER_FORMAT, type Order, type Report } from "./order.js";
import { Watch } from "./watch.js";

export interface Coordination {
  readonly callId: string;
  /** With its links resolved. */
  readonly root: string;
  readonly signal: AbortSignal;
  /** The keys of the cells that the call still waits for, in the order to start them. */
  openCells(): string[];
  orderOf(cellKey: string): Order;
  /** Reads the ledger, emits what has happened, and closes the cells that ended. True if any ended or is running. */
  look(): Promise<boolean>;
  /** Closes a cell that a worker left without a result. */
  leave(cellKey: string, report: Report): void;
}

/** What in a plan workers cannot take, or null. */
export function whyNotDistributable({ cells }: Plan): string | null {
  if (cells.some(({ resume }) => resume)) return "--resume";
  return cells.some(({ task }) => task.origin.kind === "ad-hoc") ? "an ad-hoc task" : null;
}

/** Registers a plan's cells, and keeps the derived files fresh while `handOut` gets them done elsewhere. */
export async function coordinateBench(
  plan: Plan,
  options: Omit<CallOptions, "baseUrl">,
  handOut: (coordination: Coordination) => Promise<void>,
): Promise<BenchOutcome> {
  const obstacle = whyNotDistributable(plan);
  if (obstacle) throw new RequestError(`workers cannot take ${obstacle}. Run it without a queue`);
  const ledger = openLedger(plan.root);
  const { gateway } = await needsOf(plan, ledger);
  return withCall(plan, ledger, { tasks: [], gateway: "none" }, options, async (call) => {
    const jobs = await registerJobs(call);
    const toDo = jobs.filter(({ isWanted }) => isWanted);
    call.emit({ type: "planned", root: plan.root, cells: jobs.length, toDo: toDo.length });
    const { budgetUsd } = plan;
    const terms = { id: newSessionId(), root: real(plan.root), budgetUsd, gateway, tokenNames: tokenNamesOf(plan) };
    return outcomeOf(call, jobs, await withViews(call, () => handOut(coordinationOf(call, terms, toDo))));
  });
}

function coordinationOf(call: Call, terms: Order["call"], toDo: readonly Job[]): Coordination {
  const jobs = new Map(toDo.map((job) => [job.record.cellKey, job]));
  const watch = new Watch(call, toDo);
  return {
    callId: terms.id,
    root: terms.root,
    signal: call.signal,
    openCells: () => watch.openCells(),
    orderOf(cellKey: string): Order {
      const job = jobs.get(cellKey);
      if (!job) throw new Error(`cell ${cellKey} is not wanted by this call`);
      return orderOf(terms, job);
    },
    look: () => watch.look(),
    leave: (cellKey, report) => watch.leave(cellKey, report),
  };
}

function orderOf(call: Order["call"], { cell, record }: Job): Order {
  const { project, inputs } = cell.task;
  const { cellKey, createdAt, updatedAt, sessionId } = record;
  // Every setting, not only the flags: an edit to [bench] while cells wait must not give them other limits.
  const { settings: overrides } = savedRunOf(cell.task, call.budgetUsd, null);
  return {
    format: ORDER_FORMAT,
    call,
    task: { dir: project.dir, suiteDir: project.suiteDir, overrides, inputs },
    cell: { cellKey, createdAt, updatedAt, sessionId },
    agent: cell.agent,
    redo: cell.redo ?? false,
  };
}
