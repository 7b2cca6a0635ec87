import { parseReply } from "../parser/parse-reply.js";
import { CRASHED_COMMAND, OVERTAKEN } from "../prompts/observations.js";
import type { Session } from "./session.js";

/** Before the conversation takes another turn, tells the model what became of a command that it never heard back on. */
export function settle({ state: { position }, append }: Pick<Session, "state" | "append">): void {
  if (position.kind === "command_started") append(CRASHED_COMMAND);
  if (position.kind !== "replied") return;
  const parsed = parseReply(position.reply.text);
  if (parsed.kind === "command") append({ type: "command_declined", command: parsed.command, observation: OVERTAKEN });
}
