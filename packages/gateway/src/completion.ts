import type { ModelEvent } from "@astra/contract";
import { compiledOnUse } from "@astra/contract/internal";
import * as z from "zod";
import { count, lenient, type WireUsage, wireUsageSchema } from "./usage.js";

const text = lenient(z.string());
const pieces = lenient(z.array(z.object({ text })));

const partSchema = z.object({
  type: text,
  text,
  refusal: text,
  thinking: lenient(z.union([z.string(), pieces])),
  summary: pieces,
});

const messageSchema = z.object({
  content: z.union([z.string(), z.array(partSchema)]).nullish(),
  refusal: text,
  reasoning_content: text,
  reasoning: text,
  reasoning_text: text,
});

const choiceSchema = z.object({
  delta: messageSchema.nullish(),
  message: messageSchema.nullish(),
  finish_reason: text,
  usage: lenient(wireUsageSchema),
  error: z.unknown().optional(),
});

/** A whole reply, or one event of a stream. */
const chunkSchema = compiledOnUse(
  z.object({
    object: text,
    choices: z.array(choiceSchema).nullish(),
    usage: lenient(wireUsageSchema),
    timings: lenient(z.object({ cache_n: count })),
    error: z.unknown().optional(),
  }),
);

/** A reply, put together from its chunks. */
export class Completion {
  text = "";
  reasoning = "";
  refusal = "";
  finishReason: string | undefined;
  hasMessage = false;
  usage: WireUsage = {};
  timedCacheReads: number | undefined;
  /** The body of an error that came in place of the reply, or in the middle of it. */
  error: unknown;

  constructor(private readonly emit: (event: ModelEvent) => void) {}

  /** Grows whenever the model has produced more. */
  get size(): number {
    return this.text.length + this.reasoning.length + this.refusal.length;
  }

  /** False if `json` is not a chat completion. */
  add(json: unknown): boolean {
    const chunk = chunkSchema().safeParse(json).data;
    if (!chunk) return false;
    const choice = chunk.choices?.[0];
    this.addUsage(choice?.usage);
    this.addUsage(chunk.usage);
    this.timedCacheReads = chunk.timings?.cache_n ?? this.timedCacheReads;
    if (chunk.error || chunk.object === "error") this.error ??= json;
    else if (choice?.error) this.error ??= { error: choice.error };
    this.finishReason = choice?.finish_reason || this.finishReason;
    // Some streams end by repeating the whole message.
    const message = choice?.delta ?? (this.size === 0 ? choice?.message : undefined);
    if (message) this.addMessage(message);
    return true;
  }

  /** The body of an HTTP error, which may still say what was billed. */
  addRefusal(body: unknown): void {
    this.error = body;
    this.addUsage(chunkSchema().safeParse(body).data?.usage);
  }

  /** Counts are running totals, so the last one stands; but a later chunk may leave a field out, or zero it. */
  private addUsage(usage: WireUsage | undefined): void {
    for (const [name, value] of Object.entries(usage ?? {})) {
      if (value || (value === 0 && !(name in this.usage))) Object.assign(this.usage, { [name]: value });
    }
  }

  private addMessage(message: z.infer<typeof messageSchema>): void {
    this.hasMessage = true;
    this.append("reasoning", message.reasoning_content || message.reasoning || message.reasoning_text);
    this.refusal += message.refusal ?? "";
    if (!Array.isArray(message.content)) this.append("text", message.content);
    else for (const part of message.content) this.addPart(part);
  }

  private addPart(part: z.infer<typeof partSchema>): void {
    this.refusal += part.refusal ?? "";
    const isThought = /reasoning|thinking/.test(part.type ?? "");
    const words = part.thinking ?? part.summary ?? part.text;
    const joined = Array.isArray(words) ? words.map((piece) => piece.text ?? "").join("") : words;
    this.append(isThought ? "reasoning" : "text", joined);
  }

  private append(type: "text" | "reasoning", piece: string | null | undefined): void {
    if (!piece) return;
    this[type] += piece;
    this.emit({ type, text: piece });
  }
}
