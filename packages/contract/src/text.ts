import { isUtf8 } from "node:buffer";

/** A variable in a prompt's template. Its group is the name, with any spaces around it. */
export const TEMPLATE_VARIABLE = /\{\{([^{}\n]*)\}\}/g;

/** The text of a JSON file that Astra writes. */
export function jsonText(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

/** Quotes a word so that a POSIX shell reads it literally. */
export function shellQuote(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

/**
 * Decodes UTF-8 or UTF-16, and anything else as `fallback`, dropping byte-order marks. UTF-16 with no mark is known by
 * the zeros in its first `sampleBytes`. The default of one character suits formats that start with ASCII, as JSON does.
 */
export function decodeBytes(
  bytes: Buffer,
  { fallback = "windows-1252", sampleBytes = 2 } = {},
): { text: string; encoding: string } {
  const encoding = utf16Of(bytes.subarray(0, sampleBytes)) ?? (isUtf8(bytes) ? "utf-8" : fallback);
  // Streaming drops an odd last byte of UTF-16, and avoids a fast path that gets Windows-1252 wrong in some Node releases.
  const text = new TextDecoder(encoding).decode(bytes, { stream: encoding !== "utf-8" });
  return { text: text.replace(/^\ufeff+/, ""), encoding };
}

function utf16Of(start: Buffer): string | undefined {
  const mark = start.toString("hex", 0, 2);
  const hasZerosAt = (parity: number): boolean =>
    start.filter((byte, index) => byte === 0 && index % 2 === parity).length > start.length * 0.3;
  if (mark === "fffe" || (mark !== "feff" && hasZerosAt(1))) return "utf-16le";
  return mark === "feff" || hasZerosAt(0) ? "utf-16be" : undefined;
}
