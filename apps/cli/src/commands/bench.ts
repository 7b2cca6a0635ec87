import { type BenchOutcome, type CallOptions, type Plan, planProjects, runBench } from "@astra/bench";
import { planAdHoc, planRedo, planResume, pruningAsRunsEnd } from "@astra/bench/internal";
import { whyNotDistributable } from "@astra/bench/internal/distributed";
import { RequestError } from "@astra/contract";
import { holdsProjects, parseBenchFlags, parseSample, parseSeed } from "@astra/project/internal";
import { flagName, type TopFlags } from "../flags.js";
import { stoppable } from "../signals.js";
import { exitCodeOf, printOutcome } from "../terminal/outcome.js";
import { withProgress } from "../terminal/progress.js";
import { shellWord } from "../terminal/shell-word.js";
import { tell, warningLine } from "../terminal/text.js";
import { dryRun } from "./dry-run.js";
import { dryRunRace, withRace } from "./race.js";

export async function benchCommand(flags: TopFlags): Promise<number> {
  // Takes the password out of what `ps` shows.
  if (flags.queue !== undefined) process.title = "astra bench";
  const plan = withRace(await planOf(flags), flags);
  const queueUrl = queueOf(plan, flags);
  if (flags.dryRun) return plan.race ? dryRunRace(plan) : dryRun(plan);
  if (queueUrl !== null) return queueCells(plan, queueUrl, flags);
  const { baseUrl, resultFile } = flags;
  const run = async (signal: AbortSignal): Promise<number> => {
    const outcome = await runBatch(plan, flags, signal, (listeners) =>
      runBench(plan, { env: process.env, signal, baseUrl, resultFile, ...listeners }),
    );
    printOutcome(outcome, { namesRuns: plan.makesNewRuns || flags.resume !== undefined });
    return outcome.receiptExitCode ?? exitCodeOf(outcome);
  };
  return stoppable(run, { keepsExitCode: resultFile !== undefined });
}

function runBatch(
  { root, race }: Plan,
  { quiet, prune }: TopFlags,
  signal: AbortSignal,
  run: (listeners: Pick<CallOptions, "onEvent" | "onImage">) => Promise<BenchOutcome>,
): Promise<BenchOutcome> {
  return withProgress({ quiet, signal, isRace: race !== undefined }, (listeners) =>
    prune
      ? pruningAsRunsEnd(root, { ...listeners, signal }, (onEvent) => run({ ...listeners, onEvent }))
      : run(listeners),
  );
}

/** What workers cannot take is refused with the flag, and runs here with the variable, which is set once for all batches. */
function queueOf(plan: Plan, { queue, resultFile }: TopFlags): string | null {
  const url = queue ?? (process.env.ASTRA_QUEUE_URL || null);
  if (url === null) return null;
  const obstacle = resultFile === undefined ? whyNotDistributable(plan) : "--result-file";
  if (obstacle === null) return url;
  if (queue !== undefined) throw new RequestError(`--queue cannot be used with ${obstacle}. Leave it out to run here`);
  tell(warningLine(`ASTRA_QUEUE_URL is not used with ${obstacle}, so this runs here`));
  return null;
}

async function queueCells(plan: Plan, queueUrl: string, flags: TopFlags): Promise<number> {
  for (const key of ["concurrency", "baseUrl"] as const) {
    if (flags[key] !== undefined)
      tell(warningLine(`${flagName(key)} has no effect here. Give it to each astra worker`));
  }
  const { runOnQueue } = await import("@astra/cluster");
  return stoppable(async (signal) => {
    const outcome = await runBatch(plan, flags, signal, (listeners) =>
      runOnQueue(plan, { queueUrl, env: process.env, signal, ...listeners }),
    );
    const workers = plan.race ? "finish the cells that they have" : "go on";
    if (signal.aborted) tell(`The workers ${workers}. Run the same command again to attach.`);
    else printOutcome(outcome);
    return exitCodeOf(outcome);
  });
}

function planOf(flags: TopFlags): Promise<Plan> {
  const request = { dir: flags.project, outputRoot: flags.benchRoot, overrides: parseBenchFlags(flags) };
  const refuse = (mode: string, ...keys: (keyof TopFlags)[]): void => {
    const clash = keys.find((key) => flags[key] !== undefined);
    if (clash) throw new RequestError(`${flagName(clash)} cannot be used with ${mode}. Leave one of them out`);
  };
  refuse("a bench run, which works on a copy (see -p)", "cwd");
  if (flags.resume !== undefined) {
    refuse("--resume", "task", "file", "path", "redo", "tag", "sample");
    return planResume(flags.resume.trim(), request, process.env);
  }
  if (flags.project !== undefined) {
    refuse("--project", "task", "file", "path");
    const { project: dir, tasks, tag: tags, redo } = flags;
    return planProjects({
      ...request,
      dir,
      tasks,
      tags,
      sample: parseSample(flags.sample),
      seed: parseSeed(flags.seed),
      redo,
    });
  }
  const [firstRedo, ...moreRedo] = flags.redo ?? [];
  if (firstRedo !== undefined) {
    refuse("--redo", "task", "file", "path", "tag", "sample");
    return planRedo([firstRedo, ...moreRedo], request);
  }
  if ([flags.task, flags.file, flags.path].every((source) => source === undefined)) {
    throw new RequestError(
      "there is nothing to run. Name the folder of a project or suite (DIR or --project DIR), or a task with -t TEXT, -f FILE or -p DIR",
    );
  }
  refuse("an ad-hoc task", "tasks", "tag", "sample");
  if (flags.path && holdsProjects(flags.path)) tell(warningLine(copiesProject(flags.path)));
  return planAdHoc({ ...request, text: flags.task, file: flags.file, dir: flags.path });
}

function copiesProject(dir: string): string {
  return (
    `${dir} holds a project, and -p is not short for --project. It copies the whole folder into the agent's workspace, ` +
    `with any solution and verifier, and nothing is graded. To grade it: astra bench --project ${shellWord(dir)}`
  );
}
