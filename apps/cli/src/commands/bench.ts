import {
  type BenchOutcome,
  missingCells,
  type Plan,
  planAdHoc,
  planProjects,
  planRedo,
  planResume,
  runBench,
} from "@astra/bench";
import { displayKeyOf, RequestError } from "@astra/contract";
import { parseBenchFlags } from "@astra/project";
import { flagName, type TopFlags } from "../flags.js";
import { stoppable } from "../signals.js";
import { plural } from "../terminal/numbers.js";
import { printOutcome } from "../terminal/outcome.js";
import { withProgress } from "../terminal/progress.js";
import { renderTable } from "../terminal/table.js";
import { print, tell } from "../terminal/text.js";

export async function benchCommand(flags: TopFlags): Promise<number> {
  const plan = await planOf(flags);
  if (flags.dryRun) return listCells(plan);
  const { baseUrl, resultFile } = flags;
  const run = async (signal: AbortSignal): Promise<number> => {
    const outcome = await withProgress({ quiet: flags.quiet, signal }, (onEvent) =>
      runBench(plan, { env: process.env, signal, baseUrl, resultFile, onEvent }),
    );
    printOutcome(outcome, { namesRuns: plan.makesNewRuns || flags.resume !== undefined });
    return outcome.receiptExitCode ?? exitCodeOf(outcome);
  };
  return stoppable(run, { keepsExitCode: resultFile !== undefined });
}

export const exitCodeOf = ({ unfinished }: BenchOutcome): number => (unfinished.length > 0 ? 1 : 0);

function planOf(flags: TopFlags): Promise<Plan> {
  const request = { dir: flags.project, outputRoot: flags.benchRoot, overrides: parseBenchFlags(flags) };
  const refuse = (mode: string, ...keys: (keyof TopFlags)[]): void => {
    const clash = keys.find((key) => flags[key] !== undefined);
    if (clash) throw new RequestError(`${flagName(clash)} cannot be used with ${mode}. Leave one of them out`);
  };
  refuse("a bench run, which works on a copy (see -p)", "cwd");
  if (flags.benchRoot === "") throw new RequestError("--bench-root is empty. Name the folder for the results");
  if (flags.resume !== undefined) {
    refuse("--resume", "task", "file", "path", "redo");
    return planResume(flags.resume.trim(), request, process.env);
  }
  if (flags.project !== undefined) {
    refuse("--project", "task", "file", "path");
    return planProjects({ ...request, dir: flags.project, tasks: flags.tasks, redo: flags.redo });
  }
  const [firstRedo, ...moreRedo] = flags.redo ?? [];
  if (firstRedo !== undefined) {
    refuse("--redo", "task", "file", "path");
    return planRedo([firstRedo, ...moreRedo], request);
  }
  if ([flags.task, flags.file, flags.path].every((source) => source === undefined)) {
    throw new RequestError("there is nothing to run. Give --project DIR, or a task with -t TEXT, -f FILE or -p DIR");
  }
  refuse("an ad-hoc task", "tasks");
  return planAdHoc({ ...request, text: flags.task, file: flags.file, dir: flags.path });
}

async function listCells(plan: Plan): Promise<number> {
  const missing = await missingCells(plan);
  if (missing.length > 0) {
    const table = renderTable<(typeof missing)[number]>(
      [
        { title: "Task", value: ({ cell }) => cell.taskId },
        { title: "Model", value: ({ cell }) => displayKeyOf(cell) },
        { title: "Repeat", value: ({ cell }) => `${cell.repeatIndex}`, align: "right" },
        { title: "Now", value: ({ cell, record }) => (cell.redo ? "to be redone" : (record?.status ?? "new")) },
      ],
      missing,
    );
    print(table);
  }
  tell(`${missing.length} of ${plural(plan.cells.length, "cell")} would run.`);
  return 0;
}
