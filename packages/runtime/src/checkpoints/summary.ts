// What a user is told of the files that some turns changed.
import { type CheckpointRecord, netChanges } from "./history.js";
import { type FileVersion, isDirectory } from "./pack.js";

export interface ChangedPath {
  path: string;
  status: "added" | "modified" | "deleted";
}

export interface TurnChanges {
  label: string;
  files: ChangedPath[];
  /** Paths that changed too, and cannot be restored: ignored or very large files, and `.git`. */
  unsaved: string[];
}

export function summaryOf(records: CheckpointRecord[]): TurnChanges {
  const isFile = (version?: FileVersion): boolean => version !== undefined && !isDirectory(version);
  const files = netChanges(records).flatMap(({ path, before, after }): ChangedPath[] => {
    if (!isFile(before)) return isFile(after) ? [{ path, status: "added" }] : [];
    return [{ path, status: isFile(after) ? "modified" : "deleted" }];
  });
  return {
    label: records[0]?.label ?? "",
    files,
    unsaved: [...new Set(records.flatMap(({ unsaved }) => unsaved))].sort(),
  };
}
