import { type RootStatus, readStatus } from "@astra/bench";
import type { CellRecord } from "@astra/contract";
import { snapshotOf } from "@astra/ledger/internal";
import { formatUsd, plural } from "../terminal/numbers.js";
import { renderTable } from "../terminal/table.js";
import { oneLine, print, printJson } from "../terminal/text.js";

const STAGES = ["completed", "running", "interrupted", "failed", "pending"] as const;
type Stage = (typeof STAGES)[number];
const MOST_LISTED = 20;

export async function statusCommand(root: string, { json }: { json?: boolean }): Promise<number> {
  const status = await readStatus(root);
  if (json) await printJson(snapshotOf(status.records));
  else printStatus(status);
  return 0;
}

function printStatus({ records, holders, spentUsd }: RootStatus): void {
  const stageOf = ({ cellKey, status }: CellRecord): Stage => {
    if (holders.has(cellKey)) return "running";
    return status === "completed" || status === "failed" || status === "pending" ? status : "interrupted";
  };
  const rows = new Map<string, Stage[]>(records.map(({ displayKey }) => [displayKey, []]));
  for (const record of records) rows.get(record.displayKey)?.push(stageOf(record));
  const counts = STAGES.map((stage) => ({
    title: stage,
    value: ([, stages]: [string, Stage[]]) => `${stages.filter((found) => found === stage).length}`,
    align: "right" as const,
  }));
  print(renderTable([{ title: "Model", value: ([name]) => name }, ...counts], [...rows]));

  const completed = records.filter((record) => stageOf(record) === "completed").length;
  const cost = spentUsd > 0 ? ` Known cost so far: ${formatUsd(spentUsd)}.` : "";
  print(`\n${completed} of ${plural(records.length, "cell")} completed.${cost}`);
  const running = records.filter((record) => stageOf(record) === "running");
  const stopped = records.filter((record) => stageOf(record) === "interrupted" || stageOf(record) === "failed");
  for (const record of [...running, ...stopped.slice(0, MOST_LISTED)]) {
    const holder = holders.get(record.cellKey);
    const detail = holder
      ? `${record.status} in process ${holder.pid} on ${holder.host}`
      : (record.error ?? "its process has gone");
    print(oneLine(`${record.runPath} ${stageOf(record)}: ${detail}`, 600));
  }
  if (stopped.length > MOST_LISTED) print(`There are ${stopped.length - MOST_LISTED} more; --json lists every cell.`);
}
