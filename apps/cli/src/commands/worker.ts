import { runWorker, type WorkerEvent } from "@astra/cluster";
import { RequestError } from "@astra/contract";
import { parseBenchFlags } from "@astra/project/internal";
import type { WorkerFlags } from "../flags.js";
import { stoppable } from "../signals.js";
import { plural } from "../terminal/numbers.js";
import { oneLine, tell, warningLine } from "../terminal/text.js";

export async function workerCommand(flags: WorkerFlags): Promise<number> {
  const queueUrl = flags.queue ?? process.env.ASTRA_QUEUE_URL;
  if (!queueUrl) throw new RequestError("a worker needs a queue. Give --queue postgres://…, or set ASTRA_QUEUE_URL");
  const { concurrency } = parseBenchFlags({ concurrency: flags.concurrency });
  // Takes the password out of what `ps` shows.
  if (flags.queue !== undefined) process.title = "astra worker";
  const onEvent = (event: WorkerEvent): void => {
    const line = event.type === "warning" ? warningLine(event.message) : !flags.quiet && lineOf(event);
    if (line) tell(line);
  };
  return stoppable(async (signal) => {
    await runWorker({ queueUrl, concurrency, env: process.env, baseUrl: flags.baseUrl, signal, onEvent });
    return 0;
  });
}

function lineOf(event: WorkerEvent): string | null {
  if (event.type === "ready")
    return `Waiting for work from ${oneLine(event.place)}, ${plural(event.concurrency, "cell")} at once.`;
  if (event.type === "cell_started") return `${event.record.runPath} started`;
  if (event.type !== "cell_ended") return null;
  const { runPath, status, error } = event.record;
  const trouble = event.problem ?? (status === "failed" ? error : null);
  return `${runPath} ${status}${trouble ? `: ${oneLine(trouble, 600)}` : ""}`;
}
