// The worker's side: orders from any number of calls, each taken down the path that a local call uses.
import { errorMessage, maskSecrets } from "@astra/contract/internal";
import { readConfig, resolveAccess } from "@astra/gateway";
import { hasGateway } from "@astra/gateway/internal";
import * as z from "zod";
import type { Call, CallOptions } from "../call/call.js";
import { type Job, runJob } from "../call/jobs.js";
import { ORDER_FORMAT, orderSchema, type Report } from "./order.js";
import { assertSeen, Shift } from "./shift.js";

const REST_BEFORE_VIEWS_MS = 3_000;
const REST_BEFORE_END_MS = 120_000;

export interface Refusal {
  kind: "refused";
  /** Whether it rules out all cells of the output root, or only those of this call, task and agent. */
  scope: "root" | "task";
  reason: string;
}

export type Reading = Refusal | { kind: "accepted"; run(): Promise<Handling> };

export type Handling =
  /** The cell has its result. */
  | { kind: "done" }
  /** A live process holds it, which may yet die. */
  | { kind: "held" }
  /** This worker was stopped. */
  | { kind: "handed_back" }
  /** A local call would leave it too. */
  | { kind: "left"; report: Report };

const formatSchema = z.object({ format: z.number() });

/** Await each `read` before the next. What they accept may run side by side. */
export class Crew {
  readonly #options: CallOptions;
  readonly #shifts = new Map<string, Shift>();

  /** Throws `RequestError` for wrong gateway settings. Having none is fine, since some cells need none. */
  constructor(options: CallOptions) {
    const sources = { flagUrl: options.baseUrl, env: options.env, config: readConfig(options.env) };
    if (hasGateway(sources)) resolveAccess(sources);
    this.#options = options;
  }

  /** Checks, without writing, whether this machine can run an order as it was planned. */
  async read(data: unknown): Promise<Reading> {
    const order = orderSchema.safeParse(data).data;
    if (!order) return unreadable(data);
    let scope: Refusal["scope"] = "root";
    try {
      const shift = this.#shifts.get(order.call.id) ?? (await Shift.begin(order.call, this.#options));
      this.#shifts.set(order.call.id, shift);
      assertSeen(shift.call.ledger);
      scope = "task";
      const job = await shift.jobOf(order);
      shift.lastUsed = performance.now();
      return { kind: "accepted", run: () => run(shift, job) };
    } catch (error) {
      return { kind: "refused", scope, reason: `no cells of ${order.call.root} are taken: ${errorMessage(error)}` };
    }
  }

  /** Call it now and then, between reads. It lets go of the calls that have sent nothing for a while. */
  async tidy(): Promise<void> {
    for (const [id, shift] of this.#shifts) {
      const restMs = shift.running > 0 ? 0 : performance.now() - shift.lastUsed;
      if (restMs >= REST_BEFORE_VIEWS_MS) await refreshViews(shift);
      if (restMs < REST_BEFORE_END_MS) continue;
      this.#shifts.delete(id);
      await shift.end();
    }
  }

  /** For when nothing runs any more. */
  async close(): Promise<void> {
    for (const shift of this.#shifts.values()) {
      await refreshViews(shift);
      await shift.end();
    }
    this.#shifts.clear();
  }
}

function unreadable(data: unknown): Refusal {
  const format = formatSchema.safeParse(data).data?.format;
  const reason =
    format === undefined || format === ORDER_FORMAT
      ? "a job that cannot be read is not taken. Run astra bench again to replace it"
      : `cells queued in format version ${format} are not taken, since this worker runs version ${ORDER_FORMAT}. ` +
        "Install the same Astra on every machine";
  // Jobs that an older Astra left behind must not block the ones after them.
  return { kind: "refused", scope: (format ?? 0) > ORDER_FORMAT ? "root" : "task", reason };
}

async function run(shift: Shift, job: Job): Promise<Handling> {
  const { call } = shift;
  shift.running += 1;
  const outcome = await runJob(call, job).finally(() => {
    shift.running -= 1;
    shift.lastUsed = performance.now();
  });
  if (outcome.kind === "held") return { kind: "held" };
  shift.hasWorked ||= outcome.kind === "ended";
  if (outcome.kind === "ended" && outcome.result) return { kind: "done" };
  if (call.signal.aborted) return { kind: "handed_back" };
  return { kind: "left", report: reportOf(call, outcome.kind === "ended" ? outcome.problem : null) };
}

/** It goes into the queue, where this worker's gateway is nobody's business. */
function reportOf({ admission, commands, gateway }: Call, problem: string | null): Report {
  const hidden = [...commands.secrets, ...(gateway ? [gateway.url, new URL(gateway.url).host] : [])];
  return {
    problem: problem && maskSecrets(problem, hidden),
    reasons: [...admission.reasons].map((reason) => maskSecrets(reason, hidden)),
  };
}

async function refreshViews(shift: Shift): Promise<void> {
  if (!shift.hasWorked) return;
  await shift.refreshViews().catch((error: unknown) => {
    shift.call.warn(`the report could not be refreshed: ${errorMessage(error)}`);
  });
}
