import type { Server } from "node:net";
import { RequestError } from "@astra/contract";
import type { Relay } from "@astra/gateway/internal";
import type { OutsideAgent } from "@astra/project";
import { type Loopback, openLoopback } from "@astra/shell-env/internal";
import type { Call } from "../../call/call.js";
import type { CellRun } from "../../cell/cell-run.js";
import type { PlannedCell } from "../../plan/types.js";
import type { Meter } from "./meter.js";
import { ownOpenAiKey } from "./surroundings.js";
import type { Watch } from "./watch.js";

export interface Link {
  /** Null for an agent that has no gateway, or a key of its own. */
  relay: Relay | null;
  /** The network on which the agent's shell finds the relay. */
  loopback?: Loopback;
  /** Set while the agent runs. Calls at any other time, such as those of `setup_command`, are refused. */
  running?: { meter: Meter; watch: Watch };
}

/** Opens the run's relay where its sandbox can reach it, and closes it once `use` has settled. */
export async function withRelay<T>(run: CellRun, agent: OutsideAgent, use: (link: Link) => Promise<T>): Promise<T> {
  const { call, cell, claim, sandbox } = run;
  if (!call.gateway || ownOpenAiKey(call, agent)) return use({ relay: null });
  const loopback = await openLoopback({ sandbox, tag: claim.id });
  const link: Link = { relay: null, loopback };
  let server: Server | undefined;
  try {
    server = await loopback.listen?.();
    if (server) {
      const { maxRetries, requestTimeoutSeconds } = cell.task.settings;
      link.relay = await call.gateway.client.openRelay({
        model: cell.model,
        maxRetries,
        requestTimeoutSeconds,
        server,
        onCall: async (relayed) => link.running?.meter.onCall(relayed),
        onRefusal: (failure) => link.running?.meter.onRefusal(failure),
        onRequest: () => link.running?.watch.liveness.noteLife(),
      });
    } else if (cell.model !== null) {
      throw new Error(unreachable(cell));
    }
    return await use(link);
  } finally {
    await (link.relay ?? server)?.close();
    await loopback.close();
  }
}

/** Throws `RequestError` for an outside agent that is to call the run's model, and would find no relay to call. */
export async function checkRelayReach(call: Call, cell: PlannedCell): Promise<void> {
  const agent = cell.task.project.agents[cell.agent];
  if (!agent || cell.model === null || !call.gateway || ownOpenAiKey(call, agent)) return;
  const { kind, network } = await call.sandboxOf(cell.task);
  if (kind === "container" && !(network && process.platform === "linux")) throw new RequestError(unreachable(cell));
}

function unreachable({ agent, taskId }: PlannedCell): string {
  return (
    `[agents.${agent}] cannot reach Astra's relay from the container of the task "${taskId}", which has no network or ` +
    "runs in a virtual machine. Set [sandbox] network = true on Linux, or choose another --sandbox; or leave out -m " +
    "for an agent that brings its own model"
  );
}
