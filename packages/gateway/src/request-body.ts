import type { Message } from "@astra/contract";
import type { TokenCap } from "@astra/contract/internal";

/** The parts of a request that a server may refuse, and that a call can do without. */
export interface RequestShape {
  cap: TokenCap | undefined;
  stream: boolean;
  cacheMarker: boolean;
}

/** Several servers refuse a message with no text, and a model can send one. */
const BLANK_STAND_IN = "(empty)";
const END = Buffer.from("]}");

/** Each message's JSON, after a comma. A step then encodes only what it added to the history. */
const encodings = new WeakMap<Message, Buffer>();

export function requestBody(
  model: string,
  effort: string | undefined,
  messages: readonly Message[],
  shape: RequestShape,
): Buffer {
  const fields = JSON.stringify({
    model,
    ...(shape.stream && { stream: true, stream_options: { include_usage: true } }),
    ...(shape.cap && { [shape.cap.parameter]: shape.cap.value }),
    reasoning_effort: effort,
  });
  const parts: Buffer[] = [Buffer.from(`${fields.slice(0, -1)},"messages":[`)];
  const marked = shape.cacheMarker ? messages.length - 1 : -1;
  messages.forEach((message, index) => {
    const encoding = index === marked ? encodeMarked(message) : encode(message);
    parts.push(index === 0 ? encoding.subarray(1) : encoding);
  });
  parts.push(END);
  return Buffer.concat(parts);
}

function encode(message: Message): Buffer {
  let encoding = encodings.get(message);
  if (!encoding) {
    encoding = Buffer.from(`,${JSON.stringify({ role: message.role, content: sendable(message.content) })}`);
    encodings.set(message, encoding);
  }
  return encoding;
}

/** Claude caches only up to a marker. One on the last message covers the whole history. */
function encodeMarked({ role, content }: Message): Buffer {
  const part = { type: "text", text: sendable(content), cache_control: { type: "ephemeral" } };
  return Buffer.from(`,${JSON.stringify({ role, content: [part] })}`);
}

/** Half a surrogate pair, left where text was cut, makes strict servers refuse the whole request. */
function sendable(content: string): string {
  return /\S/.test(content) ? content.replace(/\p{Surrogate}/gu, "\uFFFD") : BLANK_STAND_IN;
}
