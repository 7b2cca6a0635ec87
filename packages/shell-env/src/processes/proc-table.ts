import fs from "node:fs";
import { errorCode } from "@astra/contract/internal";
import { marksIn } from "./marks.js";
import { type Listing, type ProcessInfo, type ProcessTable, shared } from "./table.js";

/** Positions in /proc/PID/stat, counted from the field after the program's name. */
const STAT = { state: 0, group: 2, session: 3, flags: 6, threads: 17, started: 19, code: 23, envStart: 47, envEnd: 48 };
const KERNEL_THREAD = 0x200000;

/** Linux's process table. A process is read once, and known afterwards by the inode of its folder. */
export function procTable(): ProcessTable {
  let known = new Map<string, ProcessInfo>();
  const list = (): Listing => {
    const before = known;
    const processes: ProcessInfo[] = [];
    let complete = true;
    known = new Map();
    for (const pid of fs.readdirSync("/proc").map(Number).filter(Number.isInteger)) {
      const identity = `${pid}:${inodeOf(pid)}`;
      const cached = before.get(identity);
      const { info, settled } = cached ? { info: cached, settled: true } : readProcess(pid);
      if (info) processes.push(info);
      if (info && settled) known.set(identity, info);
      complete &&= settled;
    }
    return { processes, complete };
  };
  return { list: shared(list), refresh };
}

/** Returns a test of whether the process that has this pid now is still running. */
export function watchProcess(pid: number): () => boolean {
  const stat = readStat(pid);
  return () => stat !== undefined && refresh(infoOf(pid, stat, [])) !== undefined;
}

function refresh(earlier: ProcessInfo): ProcessInfo | undefined {
  const stat = readStat(earlier.pid);
  if (!stat || hasEnded(stat) || stat[STAT.started] !== earlier.started) return undefined;
  return infoOf(earlier.pid, stat, earlier.marks);
}

function readProcess(pid: number): { info?: ProcessInfo; settled: boolean } {
  const environment = read(pid, "environ");
  const stat = readStat(pid);
  if (!stat) return { settled: false };
  // In the middle of an exec, an environment reads as empty.
  const trulyEmpty = stat[STAT.code] !== "0" && stat[STAT.envStart] === stat[STAT.envEnd];
  const hasNone = trulyEmpty || hasEnded(stat) || (Number(stat[STAT.flags]) & KERNEL_THREAD) !== 0;
  return { info: infoOf(pid, stat, marksIn(environment ?? "")), settled: environment !== "" || hasNone };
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

function read(pid: number, file: string): string | undefined {
  try {
    return fs.readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch (error) {
    // Without a descriptor to spare nothing can be seen, which is not the same as nothing being there.
    if (/^E[MN]FILE$/.test(errorCode(error) ?? "")) throw error;
    return undefined;
  }
}

function inodeOf(pid: number): number | undefined {
  try {
    return fs.statSync(`/proc/${pid}`, { throwIfNoEntry: false })?.ino;
  } catch {
    return undefined;
  }
}
