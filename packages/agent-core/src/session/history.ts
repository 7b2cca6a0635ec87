// The conversation's side of the fold. Every tool call gets exactly one result, whatever stops the run.
import type { Message, ToolCall } from "@astra/contract";
import { isTextOnly } from "@astra/contract/internal";
import { CALL_NOT_REACHED } from "../prompts/observations.js";
import type { EventOf, PendingReply, SessionState } from "./state.js";

/** Some providers refuse a history that holds a blank message. */
const BLANK_MESSAGE = "(empty)";

export function addMessage({ messages, context }: SessionState, message: Message): void {
  const { native, ...readable } = message;
  messages.push(native ? readable : message);
  const sent = isTextOnly(message) && !/\S/.test(message.content) ? { ...message, content: BLANK_MESSAGE } : message;
  const last = context.at(-1);
  if (last?.role === sent.role && isTextOnly(last) && isTextOnly(sent)) {
    context[context.length - 1] = { role: sent.role, content: `${last.content}\n\n${sent.content}` };
  } else {
    context.push(sent);
  }
}

/** Joins the last message, even a call's result: to a server, a user message there would end the model's turn of reasoning. */
export function addNotice(state: SessionState, content: string): void {
  const { messages, context } = state;
  const last = context.at(-1);
  if (last?.toolCallId === undefined) addMessage(state, { role: "user", content });
  else {
    messages.push({ role: "user", content });
    context[context.length - 1] = { ...last, content: `${last.content}\n\n${content}` };
  }
}

export function replaceSystemPrompt(state: SessionState, content: string): void {
  const prompt: Message = { role: "system", content };
  state.messages.push(prompt);
  state.context = [prompt, ...state.context.filter(({ role }) => role !== "system")];
}

export function addReply(state: SessionState, reply: EventOf<"reply">): void {
  dropPendingCalls(state);
  const { keptText, text, native } = reply;
  const pending = { reply, actions: state.actions, answered: 0 };
  const toolCalls = callsOf(pending);
  const content = keptText ?? text;
  addMessage(state, {
    role: "assistant",
    content,
    ...(toolCalls.length > 0 && { toolCalls }),
    ...(native && { native }),
  });
  state.position = { kind: "replied", pending };
}

/** Answers the pending reply's next action. */
export function addResult(state: SessionState, content: string): void {
  const pending = "pending" in state.position ? state.position.pending : null;
  const [call, next] = pending ? callsOf(pending).slice(pending.answered, pending.answered + 2) : [];
  addMessage(state, { role: "user", content, ...(call && { toolCallId: call.id }) });
  state.position =
    pending && next
      ? { kind: "replied", pending: { ...pending, answered: pending.answered + 1 } }
      : { kind: "awaiting_reply" };
}

/** Tells the model that the calls that are left did not run, as after a submission. */
export function dropPendingCalls(state: SessionState): void {
  const pending = "pending" in state.position ? state.position.pending : null;
  for (const { id } of pending ? callsOf(pending).slice(pending.answered) : []) {
    addMessage(state, { role: "user", content: CALL_NOT_REACHED, toolCallId: id });
  }
  state.position = { kind: "awaiting_reply" };
}

/** Calls in a reply to a request that offered no tools are no actions. */
function callsOf({ reply, actions }: PendingReply): readonly ToolCall[] {
  return (actions === "tools" && reply.toolCalls) || [];
}
