// An agent that is another program: `[agents.NAME]`.
import type { CommandResult, Ending } from "@astra/contract";
import { generationStatusOf } from "@astra/contract/internal";
import type { OutsideAgent } from "@astra/project";
import type { ShellHandle } from "@astra/shell-env";
import type { Agent, Stretch } from "../agent.js";
import { withWorkspaceShell } from "../shell.js";
import { reasonToPause } from "../spending.js";
import { withAgentLog } from "./agent-log.js";
import { exited, SIGNALLED, timedOut } from "./endings.js";
import { noteUnmetered, reasonNotToStart, reprice } from "./limits.js";
import { Meter } from "./meter.js";
import { type Link, withRelay } from "./relay.js";
import { sandboxFor, shellExtras, taskMessages } from "./surroundings.js";
import { Watch } from "./watch.js";

/** Enough for the last words of an agent that fails. All of its output goes to the log. */
const KEPT_OUTPUT_CHARS = 4000;

export function outsideAgent(agent: OutsideAgent): Agent {
  return {
    hasSteps: false,
    opening: taskMessages,
    async work(given) {
      const refusal = reasonNotToStart(given);
      if (refusal) {
        beginSegment(given);
        given.session.append({ type: "segment_ended", ending: refusal });
        return refusal;
      }
      const run = { ...given.run, sandbox: await sandboxFor(given.run, agent) };
      const stretch = { ...given, run };
      return withRelay(run, agent, (link) => {
        const extras = { ...shellExtras(run, agent, link.relay), loopback: link.loopback };
        const secrets = [...run.call.commands.secrets, ...(extras.secrets ?? [])];
        return withWorkspaceShell(stretch, extras, (shell) => runSegment({ stretch, agent, link, shell, secrets }));
      });
    },
  };
}

interface Start {
  stretch: Stretch;
  agent: OutsideAgent;
  link: Link;
  shell: ShellHandle;
  secrets: readonly string[];
}

function beginSegment({ run, session, limits, settings }: Stretch): void {
  session.append({ type: "segment_started", model: run.cell.model, limits, settings, outside: true });
}

async function runSegment(start: Start): Promise<Ending> {
  const { stretch, agent, link, shell, secrets } = start;
  const { session } = stretch;
  beginSegment(stretch);
  await reprice(stretch);
  const watch = new Watch(stretch, agent);
  const meter = new Meter(stretch, watch, secrets);
  link.running = { meter, watch };
  let ending: Ending;
  try {
    ending = meter.reasonNotToCall() ?? (await runCommand(start, watch, meter));
  } finally {
    link.running = undefined;
    watch.close();
    session.clock.pause();
    // First, so that nothing that the agent left running works on while its last calls are waited for.
    await shell.close().finally(() => meter.close());
  }
  watch.throwIfFaulted();
  session.append({ type: "segment_ended", ending });
  tellAdmission(stretch, meter, ending);
  return ending;
}

function runCommand({ stretch, agent, shell }: Start, watch: Watch, meter: Meter): Promise<Ending> {
  return withAgentLog(stretch.run, async (write) => {
    const result = await shell.run(agent.command, {
      timeoutSeconds: 0,
      maxOutputChars: KEPT_OUTPUT_CHARS,
      signal: watch.signal,
      onOutput(chunk) {
        watch.liveness.noteLife();
        write(chunk);
      },
    });
    watch.close();
    return endingOf(stretch, result, watch, meter);
  });
}

/** A reason to stop beats the exit code, since an agent that was refused a call may exit before it is killed. */
function endingOf(
  stretch: Stretch,
  { exitCode, output }: CommandResult,
  { reason }: Watch,
  { history }: Meter,
): Ending {
  const name = stretch.run.cell.agent;
  if (reason === "wall") return timedOut(name, stretch.limits.wallSeconds, history);
  if (reason) return reason;
  if (exitCode === null) return SIGNALLED;
  return reasonToPause(stretch) ?? exited(name, exitCode, output, history);
}

/** Only what the gateway did says anything about the model. An agent's own crash must not stop other agents' runs. */
function tellAdmission(stretch: Stretch, { isUsed, history }: Meter, ending: Ending): void {
  const { call, cell } = stretch.run;
  const status = generationStatusOf(ending);
  const hadItsTurn = status === "completed" || status === "incomplete";
  if (hadItsTurn && !isUsed) noteUnmetered(stretch);
  if (cell.model !== null && isUsed && (hadItsTurn || history.trouble)) call.admission.noteEnding(cell.model, ending);
}
