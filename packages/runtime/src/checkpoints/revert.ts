// Undo and redo: both write back the earlier side of some records, and are records themselves.
import fs from "node:fs";
import path from "node:path";
import { quietly } from "@astra/contract/internal";
import { isFolder, removeTree, systemPath } from "@astra/contract/internal/fs";
import { type CheckpointRecord, type NetChange, netChanges, RECORD_FILE, writeRecord } from "./history.js";
import { isSame, PackWriter, readPacked, readVersion } from "./pack.js";
import { applyWrites, statInside } from "./restore.js";
import type { CheckpointStore } from "./store.js";
import { summaryOf, type TurnChanges } from "./summary.js";

export interface UndoOptions {
  /** Every turn still in effect, not only the last that changed something. */
  all?: boolean;
  /** What to do about files that were edited since. The default changes nothing, and lists them. */
  conflicts?: "refuse" | "keep" | "overwrite";
}

export type UndoResult =
  | { kind: "nothing" }
  | { kind: "conflict"; label: string; conflicts: string[] }
  /** `files` is what the undo itself did. `conflicts` were kept or overwritten, as asked. */
  | ({ kind: "done"; conflicts: string[]; failed: { path: string; reason: string }[] } & TurnChanges);

/** Saves what it is about to replace before it writes anything, so a kill at any point loses nothing. */
export async function revert(
  dir: string,
  store: CheckpointStore,
  kind: "undo" | "redo",
  records: CheckpointRecord[],
  onConflict: UndoOptions["conflicts"] = "refuse",
): Promise<UndoResult> {
  if (records.length === 0) return { kind: "nothing" };
  if (!isFolder(dir)) fs.mkdirSync(dir, { recursive: true });
  const { label, unsaved } = summaryOf(records);
  const record = { ...(await store.newRecord(kind, label)), takesBack: records.map(({ number }) => number) };
  const conflicts: string[] = [];
  const failed = new Map<string, string>();
  const save = (pack: PackWriter, { path: file, before, after, beforeDir, mixed }: NetChange): void => {
    const stats = statInside(dir, file);
    const now = stats && quietly(() => readVersion(systemPath(`${dir}/${file}`), stats));
    if (stats && !now) return void failed.set(file, "what is there now cannot be saved");
    if (isSame(now?.version, before)) return;
    if (mixed || !isSame(now?.version, after)) {
      conflicts.push(file);
      if (onConflict !== "overwrite") return;
    }
    const copy = before && pack.add(before, readPacked(beforeDir, before));
    record.changes.push({ path: file, before: now && pack.add(now.version, now.content), after: copy });
  };
  try {
    await PackWriter.write(record.dir, async (pack) => {
      for (const change of netChanges(records)) save(pack, change);
    });
    if (conflicts.length > 0 && onConflict === "refuse") return { kind: "conflict", label, conflicts };
    await writeRecord(record);
  } finally {
    if (!fs.existsSync(path.join(record.dir, RECORD_FILE))) await removeTree(record.dir);
  }
  const writes = netChanges([record]).map(({ path, after }) => ({
    path,
    to: after,
    content: () => (after ? readPacked(record.dir, after) : null),
  }));
  for (const [file, reason] of applyWrites(dir, writes)) failed.set(file, reason);
  // After a failure the turn stays in effect, so that the same undo can be tried again.
  await writeRecord({ ...record, finished: failed.size === 0 });
  const files = summaryOf([record]).files.filter((change) => !failed.has(change.path));
  return {
    kind: "done",
    label,
    files,
    unsaved,
    conflicts,
    failed: [...failed].map(([path, reason]) => ({ path, reason })),
  };
}
