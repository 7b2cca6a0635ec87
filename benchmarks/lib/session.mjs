import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { median } from "./numbers.mjs";

/** What the cases of one call share: the contestants, the sizes, scratch folders and the list of failures. */
export class Session {
  failures = [];
  #scratch = null;

  constructor({ contestants, scale, repeats }) {
    Object.assign(this, { contestants, scale, repeats });
  }

  get peers() {
    return this.contestants.filter(({ kind }) => kind === "peer");
  }

  get astras() {
    return this.contestants.filter(({ kind }) => kind === "astra");
  }

  scaled(size, least = 1) {
    return Math.max(least, Math.round(size * this.scale));
  }

  newFolder() {
    this.#scratch ??= fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "astra-benchmark-")));
    return fs.mkdtempSync(path.join(this.#scratch, "trial-"));
  }

  /** Called between cases, not between trials: a file system stays slow for a while after many deletions. */
  clean() {
    if (this.#scratch) fs.rmSync(this.#scratch, { recursive: true, force: true, maxRetries: 3 });
    this.#scratch = null;
  }

  /**
   * Calls `measure(contestant, folder)`, which returns named figures, `roundsOf(contestant)` times for each contestant.
   * They take turns, so that a busy moment slows them alike. Returns a function from a figure's name to its medians by
   * contestant id. A contestant that failed has NaN.
   */
  async compare(contestants, roundsOf, measure) {
    const rounds = (contestant) => this.repeats ?? roundsOf(contestant);
    const samples = new Map(contestants.map(({ id }) => [id, []]));
    for (let round = 0; round < Math.max(...contestants.map(rounds)); round++) {
      for (const contestant of contestants.filter((each) => round < rounds(each) && samples.get(each.id))) {
        const figures = await this.#attempt(contestant, measure);
        samples.set(contestant.id, figures && [...samples.get(contestant.id), figures]);
      }
    }
    const medianOf = (taken, name) => (taken ? median(taken.map((figures) => figures[name])) : Number.NaN);
    return (name) => Object.fromEntries([...samples].map(([id, taken]) => [id, medianOf(taken, name)]));
  }

  async #attempt(contestant, measure) {
    const folder = this.newFolder();
    // One trial's unwritten data must not be billed to the next one's first sync.
    execFileSync("sync", ["--file-system", folder]);
    try {
      const figures = await measure(contestant, folder);
      const shown = Object.entries(figures).map(([name, value]) => `${name} ${value.toFixed(3)}`);
      console.error(`  ${contestant.title}: ${shown.join(", ")}`);
      return figures;
    } catch (error) {
      console.error(`  ${contestant.title} failed: ${error.message}`);
      this.failures.push(contestant.title);
      return null;
    }
  }
}
