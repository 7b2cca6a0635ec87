import path from "node:path";
import type { CellRecord, Check } from "@astra/contract";
import { IMPORT_RECORD, RUN_FILES } from "@astra/contract/internal";
import * as z from "zod";
import { plain, readExcerpt } from "../runs/excerpt.js";
import { readCheckedJson } from "../runs/files.js";
import { ownerOf, type Run } from "../runs/run.js";
import { isBaseline } from "../summary/conditions.js";
import { findFlags } from "../suspects/find-flags.js";
import { testTextsOf } from "../suspects/test-texts.js";
import type { StartingChecks } from "./broken-tests.js";
import { markCacheable, readAnalysisCache, type SavedFindings } from "./cache.js";
import { findCauses } from "./find-causes.js";
import { findingOf } from "./finding.js";
import { outsideCauseOf } from "./outside.js";
import type { RunAnalysis } from "./types.js";
import { type RunWork, readPlaces, readWork } from "./work.js";

const NOTHING: SavedFindings = { causes: [], flags: [], unknown: [] };
const MOST_LOG_BYTES = 100_000;
const importSchema = z.object({ passToPass: z.array(z.string()) });

/** Runs that share this were graded by the same checks, from the same start. */
function gradingKeyOf({ taskId, taskVersion, inputs }: CellRecord): string {
  return [taskId, taskVersion, inputs?.verifier, inputs?.workspace, inputs?.setup].join();
}

/** Works out the causes and flags of one root's runs. Show it `noop`'s runs first: they tell what passed before. */
export class Analyst {
  readonly #root: string;
  #cache: Map<string, SavedFindings> | undefined;
  readonly #noops = new Map<string, StartingChecks & { hash: string }>();
  readonly #noopsUsed = new WeakMap<RunAnalysis, string>();

  constructor(root: string) {
    this.#root = root;
  }

  /** False if `noop` has since been graded on the run's task. */
  isCurrent(run: Run): boolean {
    const used = run.analysis && this.#noopsUsed.get(run.analysis);
    return used === undefined || used === this.#noopHash(run.record);
  }

  /** Undefined for a run that has neither passed nor failed. */
  analyse(run: Run, checks: readonly Check[]): RunAnalysis | undefined {
    const { record, verdict, damage } = run;
    if (damage !== null) return { ...NOTHING, causes: [findingOf("damaged", null, damage)], failedChecks: [] };
    if (record.agent === "noop" && checks.length > 0) this.#noteNoop(record, checks);
    const owner = ownerOf(run);
    if (owner === null && !verdict?.solved) return undefined;
    if (owner === null && isBaseline(record)) return { ...NOTHING, failedChecks: [] };

    const noop = owner === "candidate" ? this.#noopHash(record) : undefined;
    const hashes = [RUN_FILES.result, RUN_FILES.journal, RUN_FILES.patch].map((name) => record.evidence[name]);
    const key = [...hashes, noop].map((hash) => hash?.slice(0, 16)).join("");
    this.#cache ??= readAnalysisCache(this.#root);
    const saved = verdict ? this.#cache.get(key) : undefined;
    const work = saved ? undefined : readWork(this.#root, record);
    const findings = work ? this.#find(run, checks, work) : (saved ?? NOTHING);
    const failed = owner === "candidate" ? checks.filter(({ passed }) => !passed) : [];
    const { causes, flags, unknown } = findings;
    const analysis = { causes, flags, unknown, failedChecks: [...new Set(failed.map(({ id }) => id))] };
    // Damage may be temporary, so what was found despite it is not kept.
    if (verdict && !work?.isDamaged) markCacheable(analysis, { key, findings, isSaved: saved !== undefined });
    if (noop !== undefined) this.#noopsUsed.set(analysis, noop);
    return analysis;
  }

  #noopHash(record: CellRecord): string {
    return (this.#noops.size > 0 && this.#noops.get(gradingKeyOf(record))?.hash) || "";
  }

  #noteNoop(record: CellRecord, checks: readonly Check[]): void {
    if (record.repeatIndex !== 1 || record.inputs === null) return;
    const failed = new Set(checks.flatMap(({ id, passed }) => (passed ? [] : id)));
    const passed = new Set(checks.map(({ id }) => id).filter((id) => !failed.has(id)));
    const hash = record.evidence[RUN_FILES.result] ?? "";
    this.#noops.set(gradingKeyOf(record), { passed, source: "in noop's run, with no change made", hash });
  }

  #find(run: Run, checks: readonly Check[], work: RunWork): SavedFindings {
    const { record, verdict, generation } = run;
    const owner = ownerOf(run);
    if (owner === null) {
      const { projectDir, workdir } = readPlaces(this.#root, record);
      const workspace = path.join(this.#root, record.runPath, RUN_FILES.workspace);
      const testTexts = (): string[] => testTextsOf(work, workspace, projectDir);
      return { causes: [], ...findFlags(work, { taskId: record.taskId, runPath: record.runPath, workdir, testTexts }) };
    }
    if (owner !== "candidate" || !verdict) {
      const error = verdict?.error ?? generation?.error ?? record.error ?? "No reason was recorded";
      const failure = work.ending?.exitStatus === "Error" ? work.ending.failure : undefined;
      const step = owner === "model_error" ? work.steps.at(-1)?.number : null;
      return { ...NOTHING, causes: [findingOf(outsideCauseOf(owner, error, failure), step, error)] };
    }
    const log = readExcerpt(this.#root, record, RUN_FILES.verifierLog, MOST_LOG_BYTES);
    const grade = {
      generation,
      checks,
      breakage: verdict?.status === "failed" ? verdict.reason : null,
      log: log.kind === "read" ? plain(log.value) : "",
      start: checks.length > 0 ? (this.#noops.get(gradingKeyOf(record)) ?? this.#importedStart(record)) : undefined,
    };
    return { flags: [], ...findCauses(work, grade) };
  }

  /** What `astra import git` measured, if the project is still where it was. */
  #importedStart(record: CellRecord): StartingChecks | undefined {
    const { projectDir } = readPlaces(this.#root, record);
    if (projectDir === undefined) return undefined;
    const read = readCheckedJson(path.join(projectDir, IMPORT_RECORD), undefined, importSchema);
    if (read.kind !== "read") return undefined;
    return { passed: new Set(read.value.passToPass), source: "before the change, when the task was imported" };
  }
}
