// A server takes tool calls and reasoning back only from its own model, and only as they came.
import type { Message, NativeReply } from "@astra/contract";
import { isTextOnly } from "@astra/contract/internal";
import type { Problem } from "./problems.js";

/** A server's words for earlier reasoning that it misses, or cannot verify. */
const REFUSES_REASONING = [
  /invalid .?signature|(redacted_)?thinking.? blocks?\b|expected .?thinking/i, // Anthropic
  /encrypted.content.{0,200}(verif|decrypt)|invalid_encrypted_content|items are not persisted/is, // OpenAI
  /of type 'reasoning' was provided without|without its required 'reasoning' item/i,
  /thought.?signature/i, // Gemini
  /reasoning_content.{0,60}(must be passed|is missing)|missing .?reasoning_content/i, // DeepSeek, Kimi
];

type Origin = Omit<NativeReply, "items">;

/** The conversations of one model, as its server will take them. */
export class History {
  /** Replies that the server has refused to take back, such as one whose reasoning had a secret masked in it. */
  private readonly refused = new WeakSet<Message>();

  constructor(readonly origin: Origin) {}

  /** `messages`, with every reply that could be refused retold in plain text. */
  sendable(messages: readonly Message[], hasTools: boolean): readonly Message[] {
    const isOwn = ({ native }: Message): boolean =>
      !native || (native.model === this.origin.model && native.protocol === this.origin.protocol);
    const isTaken = (message: Message): boolean =>
      message.role !== "assistant" ||
      (isOwn(message) && (hasTools || !message.toolCalls) && !this.refused.has(message));
    return messages.every(isTaken) ? messages : this.retell(messages, isTaken);
  }

  /** True if `problem` blames replies of `messages`, which are then retold from now on. Later reasoning still goes back. */
  adapt(messages: readonly Message[], { error }: Problem): boolean {
    if (!REFUSES_REASONING.some((pattern) => pattern.test(error?.evidence ?? ""))) return false;
    const replies = messages.filter((message) => message.role === "assistant" && !this.refused.has(message));
    for (const reply of replies) this.refused.add(reply);
    return replies.length > 0;
  }

  /** Calls move to the user's side, with their results: a model that saw them as its own text would copy that form. */
  private retell(messages: readonly Message[], isTaken: (message: Message) => boolean): Message[] {
    const turns: Message[] = [];
    const add = (message: Message): void => {
      const last = turns.at(-1);
      const isJoined = last?.role === message.role && isTextOnly(last) && isTextOnly(message);
      if (isJoined) turns[turns.length - 1] = { role: last.role, content: `${last.content}\n\n${message.content}` };
      else turns.push(message);
    };
    let calls: Message["toolCalls"];
    for (const message of messages) {
      const { role, content, toolCallId } = message;
      const call = calls?.find(({ id }) => id === toolCallId);
      if (role === "assistant") calls = isTaken(message) ? undefined : message.toolCalls;
      if (call) add({ role, content: `Earlier, ${call.name} was called with ${call.arguments}\n${content}` });
      else if (isTaken(message)) add(message);
      else if (!/\S/.test(content)) continue;
      else if (this.refused.has(message)) add({ role: "user", content: `Earlier, you said:\n${content}` });
      else add({ role, content });
    }
    return turns;
  }
}
