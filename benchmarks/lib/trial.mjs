// One contestant doing one piece of work, with proof that it did all of it.
import path from "node:path";
import { TASK } from "../gateway/replies.mjs";
import { startGateway } from "../gateway/start.mjs";
import { watchMemory } from "./memory.mjs";
import { launch } from "./process.mjs";

export function expectCount(what, actual, expected) {
  if (actual !== expected) throw new Error(`expected ${expected} ${what}, but counted ${actual}`);
}

/** The tree is also sampled while every run is waiting for its last reply, so that all of them are in the figure. */
async function peakMemory(child, gateway, runs) {
  const { peak, sampleTree, stop } = watchMemory(child.pid);
  try {
    const { waiting } = await Promise.race([gateway.gathered(), child.done.then(() => ({ waiting: 0 }))]);
    sampleTree();
    gateway.release();
    await child.done;
    expectCount("runs at once", waiting, runs);
    return peak;
  } finally {
    stop();
  }
}

/**
 * `work` is `runs` runs of `steps` replies, `width` at once. With `gather` memory is measured, and time means nothing.
 * With `alreadyDone`, `dir` holds the finished work, and no request may be made.
 */
export async function trial(contestant, work, dir) {
  const gateway = await startGateway(work);
  try {
    const job = { task: TASK, ...work, url: gateway.url, dir, out: path.join(dir, "out") };
    const child = launch(contestant.prepare(job), dir);
    const memory = work.gather ? await peakMemory(child, gateway, work.runs) : null;
    const seconds = await child.done;
    const tally = await gateway.tally();
    const runs = work.alreadyDone ? 0 : work.runs;
    expectCount("requests", tally.requests, runs * work.steps);
    expectCount("whole command outputs", tally.outputs, runs * (work.steps - 1));
    expectCount("submissions", tally.submissions, runs);
    expectCount("finished runs on disk", contestant.countFinished(job), work.runs + (work.neighbourUntil ? 1 : 0));
    return { ...tally, seconds, memory, startedAt: child.startedAt };
  } finally {
    gateway.stop();
  }
}
