import { importTasks } from "@astra/import";
import { stopOnSignals } from "../signals.js";
import { shellWord } from "../terminal/shell-word.js";
import { print, printable, tell } from "../terminal/text.js";

export async function importCommand(kind: string, source: string, flags: { out: string }): Promise<number> {
  const stop = stopOnSignals();
  try {
    const { dir, ids, prepareScripts } = await importTasks(kind, source, { out: flags.out, signal: stop.signal });
    print(printable(`Imported ${ids.length} ${ids.length === 1 ? "task" : "tasks"} into ${dir}`));
    if (prepareScripts.length > 0) tell("To make grading faster, fetch and build each language's test tools once:");
    for (const script of prepareScripts) tell(`  ${shellWord(script)}`);
    tell(`Before you pay for a model, check the tasks:\n  astra check --project ${shellWord(dir)}`);
    return 0;
  } catch (error) {
    const stopped = stop.exitCode();
    if (stopped === undefined) throw error;
    tell("Stopped. Nothing was imported.");
    return stopped;
  }
}
