import { setImmediate } from "node:timers/promises";

const SLICE_MS = 10;

/** Visits each item, and gives the event loop a turn every few milliseconds, since agents may be running on it. */
export async function forEachPaced<T>(
  items: Iterable<T>,
  visit: (item: T) => void | Promise<void>,
  signal?: AbortSignal,
): Promise<void> {
  let sliceEnd = performance.now() + SLICE_MS;
  for (const item of items) {
    signal?.throwIfAborted();
    const pending = visit(item);
    if (pending) await pending;
    if (performance.now() < sliceEnd) continue;
    await setImmediate();
    sliceEnd = performance.now() + SLICE_MS;
  }
}
