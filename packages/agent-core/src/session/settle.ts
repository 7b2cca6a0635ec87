import { parseReply } from "../parser/parse-reply.js";
import { CRASHED_COMMAND, OVERTAKEN, STOPPED } from "../prompts/observations.js";
import type { Session } from "./session.js";

/** Before the conversation takes another turn, tells the model what became of a command that it never heard back on. */
export function settle({ state, append }: Pick<Session, "state" | "append">): void {
  const { position, header, ending } = state;
  // Without this, a request that the user thought better of would be carried out along with the next one.
  if (
    header?.mode === "chat" &&
    position.kind === "awaiting_reply" &&
    ending?.exitStatus === "Interrupted" &&
    !state.isAnswered
  ) {
    append({ type: "message", role: "user", content: STOPPED, aside: true });
  }
  if (position.kind === "command_started") append(CRASHED_COMMAND);
  if (position.kind !== "replied") return;
  const parsed = parseReply(position.reply.text);
  if (parsed.kind === "command") append({ type: "command_declined", command: parsed.command, observation: OVERTAKEN });
}
