// A grade that the holder of a cell worked out itself, and hands over as it lets go.
import fs from "node:fs";
import { type CellRecord, type Check, judge, RequestError, type Score, type Verdict } from "@astra/contract";
import { jsonText, RUN_FILES } from "@astra/contract/internal";
import { sha256 } from "@astra/contract/internal/fs";
import type { Claim } from "./claim.js";
import { GRADE_RULES } from "./option-rules.js";
import { resultOf } from "./result.js";
import { RunFolder } from "./run-folder.js";
import { type CellChanges, changesIn, releasedRecord } from "./transitions.js";

/** A grade from a grader of your own. `solved` decides. Without a `score`, from 0 to 100, it gets one of those two. */
export interface OwnGrade {
  /** Null is no grade, as in a `Verdict`. */
  solved: boolean | null;
  score?: number | Score | null;
  checks?: readonly Check[];
  /** Why it failed, where no check says so. */
  reason?: string | null;
}

/** Splits what `release` was given into the grade, if there is one, and the rest. */
export function splitGrade(
  record: CellRecord,
  given: CellChanges & Partial<OwnGrade> & Partial<Pick<Verdict, "decidedBy" | "solvedScore">>,
): { verdict?: Verdict; changes: CellChanges } {
  const changes = changesIn(record, given, GRADE_RULES);
  // A whole verdict has both.
  if (given.score === undefined && typeof given.solvedScore === "number") {
    throw new RequestError(
      "changes.solvedScore would not be stored: it is worked out from the grade. Pass it as score",
    );
  }
  const { solved, score = null, checks = [], reason = null, decidedBy } = given;
  if (typeof solved !== "boolean") {
    if (score === null && checks.length === 0) return { changes };
    throw new RequestError("changes.solved must be true or false where there is a score or a check");
  }
  if (changes.status !== undefined && changes.status !== "completed") {
    throw new RequestError(
      `changes.status cannot be "${changes.status}" with a grade: a graded cell is "completed", whatever it scored`,
    );
  }
  const found = score ?? (solved ? 100 : 0);
  const full = typeof found === "number" ? { percentage: found, hardFailPassed: null } : found;
  const verdict = judge({ kind: "graded", passed: solved, score: full, checks: [...checks], decidedBy });
  return { changes, verdict: { ...verdict, reason } };
}

/** Writes the result, and returns the changes that record it. */
export async function storeGrade(claim: Claim, verdict: Verdict, given: CellChanges): Promise<CellChanges> {
  const { record } = claim;
  const folder = new RunFolder(claim.root, claim, []);
  const { result, changes } = resultOf({ ...record, ...given }, verdict, { sandbox: null }, []);
  // The holder has written a result of its own, which is not to be replaced.
  if (given.resultPath === changes.resultPath && fs.existsSync(folder.path(RUN_FILES.result))) return given;
  if (record.status === "completed" && RUN_FILES.result in record.evidence) {
    throw new RequestError(`${record.runPath} has a grade already. Register another repeatIndex for a new one`);
  }
  const all = { ...given, ...changes, resultPath: given.resultPath ?? changes.resultPath };
  // Refuses a wrong change before anything is written.
  releasedRecord(record, all);
  const text = jsonText(result);
  await folder.open();
  await folder.publish({ [RUN_FILES.result]: text }).finally(() => folder.close());
  return { ...all, evidence: { ...(given.evidence ?? record.evidence), [RUN_FILES.result]: sha256(text) } };
}
