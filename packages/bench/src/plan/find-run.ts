import fs from "node:fs";
import path from "node:path";
import { type CellIdentity, type CellRecord, RequestError } from "@astra/contract";

export function identityOf({ taskId, taskVersion, agent, model, reasoning, repeatIndex }: CellIdentity): CellIdentity {
  return { taskId, taskVersion, agent, model, reasoning, repeatIndex };
}

/** A run by its path: from the output root, as reports show it, or from here, as a shell completes it. */
export function findRun(root: string, records: readonly CellRecord[], given: string): CellRecord {
  const readings = [path.resolve(root, given), path.resolve(given)].map((full) =>
    path.relative(real(root), real(full)),
  );
  const record = records.find(({ runPath }) => readings.includes(runPath));
  if (record) return record;
  const example = records[0] ? `, such as ${records[0].runPath}` : "";
  throw new RequestError(`--redo: ${root} has no run at "${given}". Give a run's folder${example}`);
}

export function real(file: string): string {
  return fs.existsSync(file) ? fs.realpathSync(file) : file;
}
