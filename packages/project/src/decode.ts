import { isUtf8 } from "node:buffer";

/** Windows-1252's characters for the bytes 0x80 to 0x9f. Node's own decoder gets them wrong in some releases. */
const WINDOWS_1252 = "€\0‚ƒ„…†‡ˆ‰Š‹Œ\0Ž\0\0‘’“”•–—˜™š›œ\0žŸ";

/** Text as editors save it, with no byte-order mark and with \n line ends. Null for anything else. */
export function decodeText(bytes: Buffer): string | null {
  const text = decodeUtf16(bytes) ?? (isUtf8(bytes) ? bytes.toString("utf8") : decodeWestern(bytes));
  return text === null || text.includes("\0") ? null : cleanText(text);
}

export function cleanText(text: string): string {
  return text.replace(/^\ufeff+/, "").replace(/\r{1,2}\n|\r/g, "\n");
}

function decodeUtf16(bytes: Buffer): string | null {
  if (bytes.length < 2 || bytes.length % 2 !== 0) return null;
  const start = bytes.subarray(0, 512);
  // With no byte-order mark, mostly Latin text still shows itself: every other byte is zero.
  const isHighByte = (parity: number): boolean =>
    start.filter((byte, index) => byte === 0 && index % 2 === parity).length > start.length * 0.3;
  const mark = bytes.readUInt16BE(0);
  if (mark === 0xfffe || (mark !== 0xfeff && isHighByte(1))) return bytes.toString("utf16le");
  return mark === 0xfeff || isHighByte(0) ? Buffer.from(bytes).swap16().toString("utf16le") : null;
}

/** Accents stand among plain letters. Other code pages, and damaged UTF-8, fill whole words with high bytes. */
function decodeWestern(bytes: Buffer): string | null {
  const latin1 = bytes.toString("latin1");
  if (/[\x80-\xff]{4}|[\xc2\xc3][\x80-\xbf]|\xe2\x80[\x80-\xbf]|^\xef\xbb\xbf/.test(latin1)) return null;
  return latin1.replace(/[\x80-\x9f]/g, (char) => WINDOWS_1252.charAt(char.charCodeAt(0) - 0x80));
}
