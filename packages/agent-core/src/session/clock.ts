/** A run's clock: it goes on from where the last segment left it, and stands still while paused. */
export class Clock {
  #bankedMs: number;
  #runningSince: number | null = null;

  constructor(elapsedMs: number) {
    this.#bankedMs = elapsedMs;
  }

  get elapsedMs(): number {
    return Math.floor(this.#exactMs());
  }

  run(): void {
    this.#runningSince ??= performance.now();
  }

  pause(): void {
    this.#bankedMs = this.#exactMs();
    this.#runningSince = null;
  }

  #exactMs(): number {
    return this.#bankedMs + (this.#runningSince === null ? 0 : performance.now() - this.#runningSince);
  }
}
