import { setTimeout as sleep } from "node:timers/promises";
import { killQuietly } from "../helper.js";
import { procTable } from "./proc-table.js";
import { psTable } from "./ps-table.js";
import type { ProcessInfo, ProcessTable } from "./table.js";

export const END_WITHIN_MS = 30_000;
/** On a busy machine some process is always in flux, so doubt alone earns only a few more looks. */
const MAX_DOUBTFUL_LOOKS = 3;

export interface Sweep {
  /** A shell's mark, or the tag id with which the marks of several start. */
  mark: string;
  /** A helper to leave alive. While it lives, its pid proves which session is the shell's. */
  helper?: { readonly pid: number | undefined };
  table?: ProcessTable;
  withinMs?: number;
}

let systemTable: ProcessTable | undefined;

/** Kills the processes that carry a mark, and those that share a session with one, until none is left. */
export async function sweep({ mark, helper, table, withinMs = END_WITHIN_MS }: Sweep): Promise<void> {
  systemTable ??= process.platform === "linux" ? procTable() : psTable();
  const { list, refresh } = table ?? systemTable;
  const deadline = performance.now() + withinMs;
  // A dying process loses its environment before it is gone.
  const seen = new Set<string>();
  const isOurs = (info: ProcessInfo): boolean =>
    seen.has(identityOf(info)) || info.pid === helper?.pid || info.marks.some((each) => each.startsWith(mark));

  for (let round = 0, doubts = 0; ; round++) {
    const { processes, complete } = await list();
    const targets = withSessions(processes, isOurs, refresh).filter(({ pid }) => pid !== helper?.pid);
    // One of ours that has ended since the listing may have left a child that is not in it.
    const news = processes.filter((info) => info.pid !== helper?.pid && isOurs(info) && !seen.has(identityOf(info)));
    for (const info of [...news, ...targets]) seen.add(identityOf(info));
    if (targets.length === 0 && news.length === 0 && (complete || ++doubts > MAX_DOUBTFUL_LOOKS)) return;
    const left = targets.length > 0 ? targets : news;
    if (left.length > 0 && performance.now() > deadline) throw stillRunning(left, withinMs);
    for (const target of targets) {
      // Killing the group also catches a child that was forked since the listing.
      killQuietly(target.group > 1 && target.group !== helper?.pid ? -target.group : target.pid);
    }
    await sleep(Math.min(2 ** round, 100));
  }
}

/** Sessions can be left but never joined, so all in one descend from the shell, even with a cleared environment. */
function withSessions(
  processes: readonly ProcessInfo[],
  isOurs: (info: ProcessInfo) => boolean,
  refresh: ProcessTable["refresh"],
): ProcessInfo[] {
  const live = (matches: (info: ProcessInfo) => boolean): ProcessInfo[] =>
    processes.filter(matches).flatMap((info) => refresh(info) ?? []);
  const sessions = new Set(live(isOurs).map(({ session }) => session));
  for (const { session } of live(({ pid }) => pid === process.pid)) sessions.delete(session);
  const inSession = ({ session }: ProcessInfo): boolean => session > 1 && sessions.has(session);
  return live((info) => isOurs(info) || inSession(info)).filter(inSession);
}

function identityOf({ pid, started }: ProcessInfo): string {
  return `${pid} ${started}`;
}

function stillRunning(targets: readonly ProcessInfo[], withinMs: number): Error {
  const pids = targets.slice(0, 20).map(({ pid }) => pid);
  return new Error(`Some processes would not end within ${withinMs / 1000} s (${pids.join(", ")}). End them by hand.`);
}
