// Reads memory from Linux's /proc.
import fs from "node:fs";

const MAIN_EVERY_MS = 20;
const TREE_EVERY_MS = 1000;

/** A process may end at any moment, and then reads as nothing. */
function read(pid, file) {
  try {
    return fs.readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

const megabytes = (text, field) => (Number(text.match(`\\n${field}:\\s+(\\d+) kB`)?.[1] ?? 0) * 1024) / 1e6;

function treeOf(root) {
  const pids = fs.readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  const parents = pids.map((pid) => [pid, read(pid, "stat").split(") ").at(-1).split(" ")[1]]);
  const tree = new Set([String(root)]);
  for (const member of tree) {
    for (const [pid, parent] of parents) if (parent === member) tree.add(pid);
  }
  return [...tree];
}

/** Follows the peak resident size of a process, and the peak proportional size (PSS) of it with its descendants. */
export function watchMemory(pid) {
  const peak = { main: 0, tree: 0 };
  const sampleMain = () => {
    peak.main = Math.max(peak.main, megabytes(read(pid, "status"), "VmHWM"));
  };
  const sampleTree = () => {
    const total = treeOf(pid).reduce((sum, member) => sum + megabytes(read(member, "smaps_rollup"), "Pss"), 0);
    peak.tree = Math.max(peak.tree, total);
  };
  const timers = [setInterval(sampleMain, MAIN_EVERY_MS), setInterval(sampleTree, TREE_EVERY_MS)];
  return { peak, sampleTree, stop: () => timers.forEach(clearInterval) };
}
