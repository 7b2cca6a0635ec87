import path from "node:path";
import { readRuns } from "@astra/bench";
import { type ExportFormat, exportRuns } from "@astra/report";
import { plural } from "../terminal/numbers.js";
import { print, printable, tell, warningLine } from "../terminal/text.js";

export async function exportCommand(
  given: string,
  { format, out }: { format: ExportFormat; out?: string },
): Promise<number> {
  const { root, runs } = await readRuns(given);
  const { written, exported, skipped } = await exportRuns(root, runs, {
    format,
    out: out ?? path.join("astra-export", format),
  });
  for (const { runPath, reason } of skipped) tell(warningLine(`${runPath} was left out: ${reason}`));
  for (const file of written) print(printable(file));
  tell(`${plural(exported, "run")} exported to ${plural(written.length, "file")}.`);
  return 0;
}
