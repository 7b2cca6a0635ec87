import { importTasks } from "@astra/import";
import { stoppable } from "../signals.js";
import { plural } from "../terminal/numbers.js";
import { shellWord } from "../terminal/shell-word.js";
import { print, printable, tell } from "../terminal/text.js";

export function importCommand(kind: string, source: string, { out }: { out: string }): Promise<number> {
  return stoppable(async (signal) => {
    const { dir, ids, prepareScripts } = await importTasks(kind, source, { out, signal });
    print(printable(`Imported ${plural(ids.length, "task")} into ${dir}`));
    if (prepareScripts.length > 0) tell("To make grading faster, fetch and build each language's test tools once:");
    for (const script of prepareScripts) tell(`  ${shellWord(script)}`);
    tell(`Before you pay for a model, check the tasks:\n  astra check --project ${shellWord(out)}`);
    return 0;
  });
}
