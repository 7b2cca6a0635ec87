import path from "node:path";
import type { CellRecord } from "@astra/contract";
import { writeDurably } from "@astra/contract/fs";
import { errorMessage } from "@astra/contract/internal";
import type { Ledger } from "@astra/ledger";
import { snapshotOf } from "@astra/ledger/internal";
import { createRunReader, metricsCsv, type Run, type RunReader, writeReport } from "@astra/report";
import type { Call } from "./call.js";

const SHORTEST_PAUSE_MS = 2_000;
/** Refreshing takes at most about a twentieth of the time, however large the root has grown. */
const PAUSE_PER_WORK = 20;

export interface Viewed {
  runs: Run[];
  /** Null if the report could not be written. */
  reportPath: string | null;
  /** One for each file that could not be written. */
  problems: string[];
}

/** Does `work` with the derived files kept fresh, and leaves them current however it ends. */
export async function withViews({ ledger, warn }: Call, work: () => Promise<void>): Promise<Viewed> {
  const views = new Views(ledger);
  views.keepFresh(warn);
  const [worked] = await Promise.allSettled([work()]);
  // A cell that could not be released must not read as still running.
  ledger.close();
  const viewed = await views.finish();
  viewed.problems.forEach(warn);
  if (worked.status === "rejected") throw worked.reason;
  return viewed;
}

/** Keeps `benchmark.json`, `metrics.csv` and `report.html` in step with the ledger. */
export class Views {
  readonly #ledger: Ledger;
  readonly #reader: RunReader;
  #timer: NodeJS.Timeout | undefined;
  #refresh: Promise<void> | undefined;
  #isLive = false;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
    this.#reader = createRunReader(ledger.root);
  }

  /** Refreshes on a throttle until `finish`. */
  keepFresh(onProblem: (problem: string) => void): void {
    let shown = "";
    const refresh = async (): Promise<void> => {
      const began = performance.now();
      try {
        const records = await this.#ledger.records();
        if (stateOf(records) !== shown) (await this.#write(records, true)).problems.forEach(onProblem);
        shown = stateOf(records);
      } catch (error) {
        onProblem(`the report could not be refreshed: ${errorMessage(error)}`);
      }
      if (this.#isLive) schedule(Math.max(SHORTEST_PAUSE_MS, (performance.now() - began) * PAUSE_PER_WORK));
    };
    const schedule = (delayMs: number): void => {
      this.#timer = setTimeout(() => {
        this.#refresh = refresh();
      }, delayMs);
    };
    this.#isLive = true;
    schedule(SHORTEST_PAUSE_MS / 2);
  }

  /**
   * Writes the files, and again if the ledger moved meanwhile: this write may have replaced a newer one. A process
   * that is still at work writes them itself later, so there is no need to keep up with it.
   */
  async finish(): Promise<Viewed> {
    this.#isLive = false;
    clearTimeout(this.#timer);
    await this.#refresh;
    for (let records = await this.#ledger.records(); ; ) {
      const viewed = await this.#write(records, this.#isHeld(records));
      const latest = await this.#ledger.records();
      if (stateOf(latest) === stateOf(records) || this.#isHeld(latest)) return viewed;
      records = latest;
    }
  }

  #isHeld(records: readonly CellRecord[]): boolean {
    return records.some(({ holder, cellKey }) => holder !== null && this.#ledger.holderOf(cellKey) !== null);
  }

  async #write(records: CellRecord[], live: boolean): Promise<Viewed> {
    const { root } = this.#ledger;
    const runs = await this.#reader.read(records);
    const problems: string[] = [];
    const attempt = (name: string, write: (file: string) => Promise<void>): Promise<string | null> => {
      const file = path.join(root, name);
      return write(file).then(
        () => file,
        (error: unknown) => {
          problems.push(
            `${file} could not be written: ${errorMessage(error)}. Once that is mended, astra report rebuilds it`,
          );
          return null;
        },
      );
    };
    await attempt("benchmark.json", (file) =>
      writeDurably(file, `${JSON.stringify(snapshotOf(records))}\n`, { sync: false }),
    );
    await attempt("metrics.csv", async (file) => writeDurably(file, metricsCsv(runs), { sync: false }));
    const reportPath = await attempt("report.html", () => writeReport(root, runs, { live }));
    return { runs, reportPath, problems };
  }
}

/** Each of a cell's records has a later `updatedAt` than the one before. */
const stateOf = (records: readonly CellRecord[]): string => records.map(({ updatedAt }) => updatedAt).join();
