import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { errorCode } from "@astra/contract/internal";
import { marksIn } from "./marks.js";
import { type Listing, type ProcessInfo, type ProcessTable, shared } from "./table.js";

/** Positions in /proc/PID/stat, counted from the field after the program's name. */
const STAT = { state: 0, group: 2, session: 3, flags: 6, threads: 17, started: 19, code: 23, envStart: 47, envEnd: 48 };
const FLAG = { exiting: 0x4, kernelThread: 0x200000 };
const LONGEST_EXEC_MS = 1000;
/** Room for a whole environment: an exec between two reads would cut it short. */
const MAX_FILE_BYTES = 2 * 1024 * 1024;

/** Linux's process table. A process is read once, and known afterwards by the inode of its folder. */
export function procTable(): ProcessTable {
  let known = new Map<string, ProcessInfo>();
  const list = async (): Promise<Listing> => {
    const processes: ProcessInfo[] = [];
    let complete = true;
    const current = new Map<string, ProcessInfo>();
    for (const pid of fs.readdirSync("/proc").map(Number).filter(Number.isInteger)) {
      const identity = `${pid}:${inodeOf(pid)}`;
      const cached = known.get(identity);
      const { info, settled, ended } = cached ? { info: cached, settled: true } : await readAfterExec(pid);
      if (info) processes.push(info);
      if (info && settled) current.set(identity, info);
      complete &&= settled && !ended;
    }
    known = current;
    return { processes, complete };
  };
  return { list: shared(list), refresh };
}

/** Returns a function that gives the pid back for as long as the process that has it now is running. */
export function watchProcess(pid: number): () => number | undefined {
  const stat = readStat(pid);
  return () => stat && refresh(infoOf(pid, stat, []))?.pid;
}

function refresh(earlier: ProcessInfo): ProcessInfo | undefined {
  const stat = readStat(earlier.pid);
  if (!stat || hasEnded(stat) || stat[STAT.started] !== earlier.started) return undefined;
  return infoOf(earlier.pid, stat, earlier.marks);
}

interface Reading {
  info?: ProcessInfo;
  /** False if its marks could not be read yet. */
  settled: boolean;
  /** It may have left a child since the processes were listed. */
  ended?: boolean;
}

/** On a busy machine a process can stay in the middle of an exec for many milliseconds. */
async function readAfterExec(pid: number): Promise<Reading> {
  const deadline = performance.now() + LONGEST_EXEC_MS;
  for (;;) {
    const reading = readProcess(pid);
    if (reading.settled || reading.ended || performance.now() > deadline) return reading;
    await sleep(1);
  }
}

function readProcess(pid: number): Reading {
  const environment = read(pid, "environ");
  const stat = readStat(pid);
  if (!stat) return { settled: false, ended: true };
  // In the middle of an exec, an environment reads as empty.
  const trulyEmpty = stat[STAT.code] !== "0" && stat[STAT.envStart] === stat[STAT.envEnd];
  const flags = Number(stat[STAT.flags]);
  // On its way out, a process loses its environment before it becomes a zombie.
  const ended = hasEnded(stat) || (flags & FLAG.exiting) !== 0;
  const hasNone = trulyEmpty || ended || (flags & FLAG.kernelThread) !== 0;
  return { info: infoOf(pid, stat, marksIn(environment ?? "")), settled: environment !== "" || hasNone, ended };
}

function infoOf(pid: number, stat: string[], marks: readonly string[]): ProcessInfo {
  const started = stat[STAT.started] ?? "";
  return { pid, group: Number(stat[STAT.group]), session: Number(stat[STAT.session]), started, marks };
}

/** A zombie can do nothing more, unless it is only the first thread of several. */
function hasEnded(stat: string[]): boolean {
  return /^[ZX]$/.test(stat[STAT.state] ?? "") && Number(stat[STAT.threads]) <= 1;
}

function readStat(pid: number): string[] | undefined {
  const line = read(pid, "stat")?.trimEnd();
  return line ? line.slice(line.lastIndexOf(")") + 2).split(" ") : undefined;
}

let buffer: Buffer | undefined;

function read(pid: number, file: string): string | undefined {
  buffer ??= Buffer.allocUnsafeSlow(MAX_FILE_BYTES);
  let descriptor: number | undefined;
  try {
    descriptor = fs.openSync(`/proc/${pid}/${file}`, "r");
    return buffer.toString("latin1", 0, fs.readSync(descriptor, buffer));
  } catch (error) {
    // Without a descriptor to spare nothing can be seen, which is not the same as nothing being there.
    if (/^E[MN]FILE$/.test(errorCode(error) ?? "")) throw error;
    return undefined;
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}

function inodeOf(pid: number): number | undefined {
  try {
    return fs.statSync(`/proc/${pid}`, { throwIfNoEntry: false })?.ino;
  } catch {
    return undefined;
  }
}
