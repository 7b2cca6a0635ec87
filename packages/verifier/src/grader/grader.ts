import fs from "node:fs";
import path from "node:path";
import { type CellRecord, RequestError, type SandboxKind, type Verdict } from "@astra/contract";
import { checkOption, isMadeElsewhere, NO_REASONING } from "@astra/contract/internal";
import { removeTree } from "@astra/contract/internal/fs";
import { type Claim, openLedger } from "#ledger";
import { checkInputs } from "#project/internal";
import { CLAIM, GRADE_OPTIONS, GRADER_OPTIONS, requireFolder } from "../option-rules.js";
import { scratchRoot } from "../scratch.js";
import { gradeCell } from "./grade-cell.js";
import { type OpenTask, openTask } from "./open-task.js";

/** How candidates' code is run. */
export interface GraderOptions {
  /** Beats the project's `[sandbox] kind`, which is `auto` by default. */
  sandbox?: SandboxKind;
  /** By default this process's. A variable whose name ends in `_API_KEY` is passed on only if the project asks for it. */
  env?: NodeJS.ProcessEnv;
  /** Masked in all that is returned or stored. Variables that hold one are not passed on. */
  secrets?: readonly string[];
  /** Stops the pulling or building of an image. */
  signal?: AbortSignal;
}

/** Where one candidate's grade goes, and how to stop it. */
export interface GradeOptions {
  /**
   * A `Claim` of `@astra/ledger`. The candidate and its grade are stored as this cell's. It is released, whatever
   * happens.
   */
  claim?: { readonly id: string; readonly record: CellRecord };
  /** Aborting rejects with its reason, once the grading's processes have ended. */
  signal?: AbortSignal;
}

/** A candidate's grade, or why it has none, and what its grading printed. */
export interface CandidateGrade {
  verdict: Verdict;
  log: string;
}

/** Grades candidates by one project, as `astra bench` would. Any number of them can be graded at once. */
export interface Grader {
  /** The task's part of a cell's identity. */
  readonly task: { readonly taskId: string; readonly taskVersion: number };
  /** What the user should be told once, such as that there is no sandbox. */
  readonly warnings: readonly string[];
  /** `candidateDir` is a whole workspace, and is only read. Trouble in grading is a verdict, and no error. */
  grade(candidateDir: string, options?: GradeOptions): Promise<CandidateGrade>;
}

/** Reads a project and tries its sandbox. Throws a `RequestError` if candidates cannot be graded by it here. */
export async function openGrader(projectDir: string, options: GraderOptions = {}): Promise<Grader> {
  requireFolder("projectDir", projectDir);
  checkOption("options", options, GRADER_OPTIONS);
  const task = await openTask(projectDir, options);
  const joined = new Set<string>();

  async function gradeClaimed(claim: Claim, candidateDir: string, signal?: AbortSignal): Promise<CandidateGrade> {
    requireFolder("candidateDir", candidateDir);
    checkCell(task, claim);
    if (!joined.has(claim.root)) await joinRoot(task, claim.root);
    joined.add(claim.root);
    return gradeCell(task, claim, fs.realpathSync.native(candidateDir), signal);
  }

  return {
    task: { taskId: task.project.id, taskVersion: task.project.version },
    warnings: task.warnings,
    async grade(candidateDir, given = {}) {
      const claim = CLAIM.problemIn(given?.claim) ? undefined : (given.claim as Claim);
      try {
        checkOption("options", given, GRADE_OPTIONS);
        // The grade would not be stored.
        if (!CLAIM.problemIn(given)) throw new RequestError("options is a claim. Pass it as { claim }");
        const { signal } = given;
        const grade = (held: Claim): Promise<CandidateGrade> => gradeClaimed(held, candidateDir, signal);
        return await (claim ? grade(claim) : inTemporaryRoot(task, grade));
      } catch (error) {
        // It may have been released already, or taken over.
        await claim?.release().catch(() => {});
        throw error;
      }
    },
  };
}

function checkCell(task: OpenTask, { record }: Claim): void {
  const { id, version } = task.project;
  const refuse = (problem: string): never => {
    throw new RequestError(`the cell ${record.cellKey} ${problem}`);
  };
  if (record.taskId !== id || record.taskVersion !== version) {
    refuse(`is not of task "${id}", version ${version}. Register it with ...grader.task`);
  }
  if (!isMadeElsewhere(record)) refuse("is a run of astra bench. Register the candidate under another agent");
  if (record.status === "completed") refuse("has a grade. Register another repeatIndex");
}

/** A root's grades of one task must all come from the same inputs. */
async function joinRoot({ project, inputs, workspaceSha256 }: OpenTask, root: string): Promise<void> {
  const ledger = openLedger(root);
  try {
    checkInputs([{ project, inputs, olderWorkspaceHashes: new Set([workspaceSha256]) }], await ledger.records());
    await ledger.setTags(new Map([[project.id, project.tags ?? []]]));
  } finally {
    ledger.close();
  }
}

/** A grade that is not kept takes the same path as one that is. */
async function inTemporaryRoot(
  { project }: OpenTask,
  grade: (claim: Claim) => Promise<CandidateGrade>,
): Promise<CandidateGrade> {
  const ledger = openLedger(fs.mkdtempSync(path.join(scratchRoot(), "astra-grade-")));
  try {
    const row = { agent: "candidate", model: null, reasoning: NO_REASONING, repeatIndex: 1 };
    const [record] = await ledger.register([{ taskId: project.id, taskVersion: project.version, ...row }]);
    const taken = await ledger.claim(record?.cellKey ?? "");
    if (taken.kind !== "claimed") throw new Error(`the new cell in ${ledger.root} is ${taken.kind}`);
    return await grade(taken.claim);
  } finally {
    ledger.close();
    await removeTree(ledger.root);
  }
}
