import { isUtf8 } from "node:buffer";

// A file name is bytes, and need not be UTF-8. In a name that is not, each byte over 127 is held as a lone surrogate
// from U+DC80 up, which no valid name can contain. So every name is a string, and no two names share one.
const ESCAPED_BYTE = /([\udc80-\udcff])/u;
const ESCAPE_BASE = 0xdc00;

/** The bytes of a name or a link target, as a string that loses none of them. */
export function decodeName(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return Array.from(bytes, (byte) => String.fromCharCode(byte < 0x80 ? byte : ESCAPE_BASE + byte)).join("");
}

/** A path or link target from a `TreeEntry`, in the form that `node:fs` needs even if it is not UTF-8. */
export function systemPath(path: string): string | Buffer {
  if (!ESCAPED_BYTE.test(path)) return path;
  const parts = path.split(ESCAPED_BYTE);
  return Buffer.concat(
    parts.map((part, index) => (index % 2 === 0 ? Buffer.from(part) : Buffer.of(part.charCodeAt(0) - ESCAPE_BASE))),
  );
}
