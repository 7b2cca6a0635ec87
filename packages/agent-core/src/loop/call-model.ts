import type { Ending, Message, ModelEvent, ModelOutcome, ModelReply } from "@astra/contract";
import { errorMessage } from "@astra/contract/internal";
import type { Stretch } from "./stretch.js";

/** How long a model gets, after an abort, to say what the attempt was billed. */
const ABORT_GRACE_MS = 2000;

export type CallResult = { kind: "reply"; reply: ModelReply } | { kind: "ended"; ending: Ending };
/** Says why the call must not go on, if it must not. */
type Gate = (run: Stretch) => Ending | null;
type Outcome = ModelOutcome | { kind: "threw"; message: string };

/** Makes one call and journals its attempts. The caller journals the reply. */
export async function callModel(run: Stretch, messages: readonly Message[], gate: Gate): Promise<CallResult> {
  const refuse = (): Ending | null => gate(run) ?? run.options.mayCall?.(run.session.state) ?? null;
  const refusal = refuse();
  if (refusal) return { kind: "ended", ending: refusal };
  const outcome = await complete(run, messages, attemptListener(run, refuse));
  run.throwIfFaulted();
  if (outcome.kind === "reply") return outcome;
  const ending = endingOf(run, outcome, gate);
  if (run.session.state.openRequests > 0) {
    const unmetered = outcome.kind === "aborted" || outcome.kind === "threw";
    run.record({
      type: "attempt_failed",
      error: "error" in ending ? (ending.error ?? "") : "",
      charge: null,
      unmetered,
    });
  }
  return { kind: "ended", ending };
}

async function complete(
  run: Stretch,
  messages: readonly Message[],
  listener: (event: ModelEvent) => void,
): Promise<Outcome> {
  const { signal } = run;
  let isOver = false;
  let timer: NodeJS.Timeout | undefined;
  let startGrace = (): void => {};
  const abandoned = new Promise<Outcome>((resolve) => {
    startGrace = () => {
      timer = setTimeout(resolve, ABORT_GRACE_MS, { kind: "aborted" });
    };
  });
  const onEvent = (event: ModelEvent): void => {
    if (!isOver) run.contain(() => listener(event));
  };
  signal.addEventListener("abort", startGrace);
  try {
    // A copy, since a model may keep what it is given and the context goes on growing.
    return await Promise.race([run.options.model.complete([...messages], { signal, onEvent }), abandoned]);
  } catch (error) {
    return { kind: "threw", message: errorMessage(error) };
  } finally {
    isOver = true;
    clearTimeout(timer);
    signal.removeEventListener("abort", startGrace);
    run.session.clock.run();
  }
}

/** Journals the first attempt ahead of the model's own word for it, since a model need not emit any events. */
function attemptListener(run: Stretch, refuse: () => Ending | null): (event: ModelEvent) => void {
  const { clock } = run.session;
  run.record({ type: "request" });
  let isAhead = true;
  return (event) => {
    const wasAhead = isAhead;
    isAhead = false;
    if (event.type === "waiting") {
      clock.pause();
      if (wasAhead) run.record({ type: "withdrawn" });
    } else {
      clock.run();
    }
    if (event.type === "attempt_failed") run.record(event);
    else if (event.type !== "request") run.emit(event);
    else if (wasAhead) run.session.guard();
    else beginAttempt(run, refuse());
  };
}

function beginAttempt(run: Stretch, refusal: Ending | null): void {
  if (refusal) run.stop(refusal);
  else run.record({ type: "request" });
}

function endingOf(run: Stretch, outcome: Exclude<Outcome, { kind: "reply" }>, gate: Gate): Ending {
  if (outcome.kind === "context_overflow") return { exitStatus: "ContextWindowExceeded", error: outcome.message };
  if (outcome.kind === "failure") {
    return { exitStatus: "Error", error: outcome.failure.message, failure: outcome.failure };
  }
  const stop = run.signal.aborted ? gate(run) : null;
  const problem = outcome.kind === "threw" ? `threw an error: ${outcome.message}` : "gave up without being told to";
  return stop ?? { exitStatus: "Error", error: `the client of ${run.options.model.id} ${problem}` };
}
