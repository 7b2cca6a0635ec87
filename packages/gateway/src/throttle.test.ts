import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { ok, once, raw, refuses, wire } from "../test/wire.js";
import { backoffMs, retryAfterMs } from "./backoff.js";
import { Throttle } from "./throttle.js";

const limited = (ms) => raw(429, "slow down", { "retry-after-ms": `${ms}` });
const many = (count, call) => Promise.all(Array.from({ length: count }, call));

test.each([
  [{ "retry-after": "2" }, 2000],
  [{ "retry-after": "0" }, 0],
  [{ "retry-after": "1.5" }, 1500],
  [{ "retry-after": "120" }, 120_000],
  [{ "retry-after": "2", "retry-after-ms": "250" }, 250],
  [{ "retry-after": "Wed, 21 Oct 2015 07:28:07 GMT", date: "Wed, 21 Oct 2015 07:28:00 GMT" }, 7000],
  [{ "retry-after": "Wed, 21 Oct 2015 07:28:07 GMT" }, undefined],
  [{ "retry-after": "86400" }, undefined],
  [{ "retry-after": "-1" }, undefined],
  [{ "retry-after": "soon" }, undefined],
  [{}, undefined],
])("%j asks for a wait of %s ms", (headers, wait) => expect(retryAfterMs(headers)).toBe(wait));

test.each([
  [1, 500],
  [3, 2000],
  [5000, 30_000],
])("retry %i backs off for up to %i ms, with jitter", (retry, longest) => {
  const waits = Array.from({ length: 50 }, () => backoffMs(retry));
  expect(waits.every((wait) => wait >= longest * 0.75 && wait <= longest)).toBe(true);
  expect(new Set(waits).size).toBeGreaterThan(1);
});

test.each([429, 503])("after %i, Retry-After is waited out, and the wait is announced first", async (status) => {
  const got = await once([raw(status, "", { "retry-after": "1" }), ok], { maxRetries: 1 });
  expect(got.types).toEqual(["request", "attempt_failed", "waiting", "request", "text"]);
  expect(got.requests[1].at - got.requests[0].at).toBeGreaterThan(990);
});

test("a 429 holds every call of that model, and no other model's", async () => {
  const { gateway, call, requests } = await wire([limited(200_000), ok]);
  expect((await call()).failure.kind).toBe("rate-limit");
  expect([gateway.isPaused("m"), gateway.isPaused("other")]).toEqual([true, false]);
  const stop = new AbortController();
  const held = call({ reasoning: "high", signal: stop.signal });
  expect((await call({ id: "other" })).kind).toBe("reply");
  stop.abort();
  expect(await held).toMatchObject({ kind: "aborted", types: ["waiting"] });
  expect(requests).toHaveLength(2);
});

test("a gateway that takes two calls at a time slows 24 cells down, and fails none", async () => {
  let active = 0;
  const { call, requests } = await wire(async (response) => {
    if (active >= 2) return limited(5)(response);
    active++;
    await sleep(10);
    active--;
    return ok(response);
  });
  const cell = async () => [(await call({ maxRetries: 3 })).kind, (await call({ maxRetries: 3 })).kind];
  expect((await many(24, cell)).flat()).toEqual(Array(48).fill("reply"));
  expect(requests.length).toBeLessThan(48 * 3);
});

test("a gateway that answers 429 for ever fails each call after its retries", async () => {
  const { call } = await wire(limited(1));
  for (const { failure, failed } of await many(6, () => call({ maxRetries: 2 }))) {
    expect([failure.kind, failure.retryable, failed.length]).toEqual(["rate-limit", true, 3]);
  }
});

test("a call that is always refused while others get through outlasts its retries, but not for ever", async () => {
  const { call } = await wire((response, { body }) => (body.reasoning_effort ? limited(1) : ok)(response));
  let got = null;
  const starved = call({ reasoning: "high", maxRetries: 3 }).then((outcome) => {
    got = outcome;
  });
  await many(3, async () => {
    for (let step = 0; step < 500 && !got; step++) await call();
  });
  await starved;
  expect(got.failure.kind).toBe("rate-limit");
  expect(got.failed.length).toBeGreaterThan(4);
  expect(got.failed.length).toBeLessThanOrEqual(24);
});

test("an abort ends a back-off at once, with no further attempt", async () => {
  const stop = new AbortController();
  const onEvent = ({ type }) => type === "waiting" && setImmediate(() => stop.abort());
  const got = await once(refuses(503, "", {}, { "retry-after-ms": "200000" }), {
    maxRetries: 1,
    signal: stop.signal,
    onEvent,
  });
  expect([got.kind, got.types]).toEqual(["aborted", ["request", "attempt_failed", "waiting"]]);
});

function freeSlots(throttle) {
  let count = 0;
  while (count < 100 && throttle.tryAcquire()) count++;
  for (let left = count; left > 0; left--) throttle.release();
  return count;
}

test("a burst of refusals halves the limit once, and successes raise it again", () => {
  const throttle = new Throttle();
  for (const slot of Array.from({ length: 8 }, () => throttle.tryAcquire())) {
    throttle.limited(slot, 0);
    throttle.release();
  }
  expect(freeSlots(throttle)).toBe(4);
  for (let count = 0; count < 16; count++) throttle.succeeded();
  expect(freeSlots(throttle)).toBe(9);
});

test("in any order of events, calls start in turn, never during a pause, and none is left waiting", async ({
  onTestFinished,
}) => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const steps = fc.array(fc.constantFrom("call", "call", "succeed", "limit", "abort", "tick"), { size: "medium" });
  const property = fc.asyncProperty(steps, async (script) => {
    const throttle = new Throttle();
    const [running, started, waiting] = [[], [], new Map()];
    let pausedUntil = 0;
    const call = async (id) => {
      waiting.set(id, new AbortController());
      const slot = throttle.tryAcquire() ?? (await throttle.acquire(waiting.get(id).signal));
      waiting.delete(id);
      if (!slot) return;
      running.push(slot);
      started.push({ id, early: performance.now() < pausedUntil });
    };
    for (const [id, step] of [...script, ...script.flatMap(() => ["tick", "tick", "succeed"])].entries()) {
      if (step === "call") call(id);
      if (step === "abort") [...waiting.values()][0]?.abort();
      const slot = step === "succeed" || step === "limit" ? running.shift() : undefined;
      if (slot && step === "limit") {
        throttle.limited(slot, 100);
        pausedUntil = performance.now() + 100;
      } else if (slot) throttle.succeeded();
      if (slot) throttle.release();
      await Promise.resolve();
      if (step === "tick") vi.advanceTimersByTime(50);
      await Promise.resolve();
    }
    expect(started).toEqual(started.map(({ id }) => ({ id, early: false })).sort((a, b) => a.id - b.id));
    expect([waiting.size, running.length, vi.getTimerCount()]).toEqual([0, 0, 0]);
  });
  await fc.assert(property, { seed: 4, numRuns: 200 });
});
