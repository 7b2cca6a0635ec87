import type { Ending } from "@astra/contract";
import { CRASHED_COMMAND } from "../prompts/observations.js";
import type { Session } from "../session/session.js";
import { act } from "./act.js";
import { callModel } from "./call-model.js";
import type { RunOptions } from "./options.js";
import { reasonToStop } from "./stops.js";
import { Stretch } from "./stretch.js";

/**
 * Runs a session on from wherever its journal stands, as one segment. In a chat, a reply with no command ends the
 * turn as `Submitted`. It rejects only with what the guard, a callback or a write to the journal threw.
 */
export async function runAgent(session: Session, options: RunOptions): Promise<Ending> {
  const { ending } = session.state;
  return ending?.exitStatus === "Submitted" ? ending : Stretch.run(session, options, loop);
}

export async function loop(run: Stretch): Promise<Ending> {
  const { state } = run.session;
  if (state.position.kind === "command_started") run.record(CRASHED_COMMAND);
  let ending: Ending | null = null;
  while (!ending) {
    const { position } = state;
    ending = reasonToStop(run) ?? (await (position.kind === "replied" ? act(run, position.reply) : ask(run)));
  }
  return ending;
}

async function ask(run: Stretch): Promise<Ending | null> {
  const result = await callModel(run, run.session.state.context, reasonToStop);
  if (result.kind === "ended") return result.ending;
  run.record({ type: "reply", ...result.reply });
  return null;
}
