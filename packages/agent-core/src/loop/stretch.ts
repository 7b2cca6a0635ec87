import type { Ending } from "@astra/contract";
import type { NewEvent, Session } from "../session/session.js";
import type { AgentEvent, RunOptions } from "./options.js";

/** A crash can take back as much of the clock as passes between two events. */
const TICK_MS = { underWallLimit: 500, otherwise: 10_000 };
const SHORTEST_WAIT_MS = 10;

/** One running segment: it writes the journal, keeps the clock, and cuts short whatever is in progress. */
export class Stretch {
  readonly session: Session;
  readonly options: RunOptions;
  readonly #controller = new AbortController();
  readonly #cut = (): void => this.#controller.abort();
  #timer: NodeJS.Timeout | undefined;
  #fault: { error: unknown } | null = null;
  #stoppedWith: Ending | null = null;

  private constructor(session: Session, options: RunOptions) {
    this.session = session;
    this.options = options;
  }

  /** Journals `work` as one segment. If it throws, the segment is left open, as a crash would leave it. */
  static async run(session: Session, options: RunOptions, work: (run: Stretch) => Promise<Ending>): Promise<Ending> {
    const { model, limits, settings = {}, signal } = options;
    const run = new Stretch(session, options);
    try {
      run.record({ type: "segment_started", model: model.id, limits, settings });
      signal?.addEventListener("abort", run.#cut);
      await run.#reprice();
      run.#watchClock();
      const ending = await work(run);
      run.record({ type: "segment_ended", ending });
      return ending;
    } finally {
      clearTimeout(run.#timer);
      signal?.removeEventListener("abort", run.#cut);
      session.clock.pause();
      await session.sync();
    }
  }

  /** Aborts on the caller's signal, at the wall limit, on `stop` and on a fault. */
  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  get stoppedWith(): Ending | null {
    return this.#stoppedWith;
  }

  get wallMsLeft(): number {
    const { wallSeconds } = this.options.limits;
    return wallSeconds > 0 ? wallSeconds * 1000 - this.session.clock.elapsedMs : Number.POSITIVE_INFINITY;
  }

  stop(ending: Ending): void {
    this.#stoppedWith ??= ending;
    this.#cut();
  }

  record(event: NewEvent): void {
    this.throwIfFaulted();
    this.emit(this.session.append(event));
  }

  emit(event: AgentEvent): void {
    this.options.onEvent?.(event);
  }

  /** For callbacks, where a throw would be lost or taken for the model's or the shell's: it is thrown again later. */
  contain(callback: () => void): void {
    if (this.#fault) return;
    try {
      callback();
    } catch (error) {
      this.#fault = { error };
      this.#cut();
    }
  }

  throwIfFaulted(): void {
    if (this.#fault) throw this.#fault.error;
  }

  /** Prices may have been set since earlier calls were made, which is how a run stopped for want of them goes on. */
  async #reprice(): Promise<void> {
    const { model } = this.options;
    const costs: { event: number; usd: number }[] = [];
    for (const [event, call] of this.session.state.unpriced) {
      const cost = call.usage && call.model === model.id ? await model.estimateCost?.(call.usage) : undefined;
      if (cost && cost.usd !== null) costs.push({ event, usd: cost.usd });
    }
    if (costs.length > 0) this.record({ type: "repriced", costs });
  }

  #watchClock(): void {
    const { clock, state } = this.session;
    const period = this.options.limits.wallSeconds > 0 ? TICK_MS.underWallLimit : TICK_MS.otherwise;
    const look = (): void => {
      if (clock.elapsedMs - state.elapsedMs >= period / 2) this.contain(() => this.record({ type: "tick" }));
      if (this.wallMsLeft <= 0) this.#cut();
      else this.#watchClock();
    };
    this.#timer = setTimeout(look, Math.max(SHORTEST_WAIT_MS, Math.min(period, this.wallMsLeft)));
  }
}
