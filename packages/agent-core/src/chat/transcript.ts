import type { Message } from "@astra/contract";

/** Clipped shorter than this, a message says nothing. */
const SHORTEST_MESSAGE = 300;

/** The messages as one text of about `budget` characters at most. The longest lose their middles first. */
export function transcriptOf(messages: readonly Message[], budget: number): string {
  const room = Math.max(2, Math.floor(budget / SHORTEST_MESSAGE));
  const dropped = Math.max(0, messages.length - room);
  // The first message holds the request, or the summary of all before it.
  const kept = [...messages.slice(0, 1), ...messages.slice(1 + dropped)];
  const share = fairShare(
    kept.map(({ content }) => content.length),
    budget,
  );
  const parts = kept.map(({ role, content }) => `[${role}]\n${clip(content, share)}`);
  if (dropped > 0) parts.splice(1, 0, `[${dropped} messages left out]`);
  return parts.join("\n\n");
}

export function clip(text: string, length: number): string {
  if (text.length <= length) return text;
  const half = Math.floor(length / 2);
  // A cut inside a surrogate pair would leave text that strict servers refuse.
  const head = text.slice(0, half).replace(/[\ud800-\udbff]$/, "");
  const tail = text.slice(text.length - half).replace(/^[\udc00-\udfff]/, "");
  return `${head}\n[${text.length - head.length - tail.length} characters left out]\n${tail}`;
}

/** The largest cap on each length that keeps their sum within `budget`. */
function fairShare(lengths: number[], budget: number): number {
  let left = budget;
  for (const [index, length] of lengths.sort((a, b) => a - b).entries()) {
    const share = Math.floor(left / (lengths.length - index));
    if (length > share) return share;
    left -= length;
  }
  return Number.POSITIVE_INFINITY;
}
