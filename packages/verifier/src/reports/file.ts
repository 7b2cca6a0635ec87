import fs from "node:fs";
import path from "node:path";
import { errorCode } from "@astra/contract/internal";

const MAX_REPORT_BYTES = 16 * 1024 ** 2;
const PROBLEMS: Record<string, string> = {
  ENOENT: "nothing was written to $ASTRA_VERIFIER_REPORT",
  ENOTDIR: "nothing was written to $ASTRA_VERIFIER_REPORT",
  ELOOP: "it is a link",
  EACCES: "it may not be read",
  ENXIO: "it is not a regular file",
  EOPNOTSUPP: "it is not a regular file",
};

/** The text of a report file. A link could make Astra read any file, and a pipe could make it wait for ever. */
export function readReportFile(file: string): { text: string } | { problem: string } {
  let descriptor: number;
  try {
    if (fs.realpathSync.native(path.dirname(file)) !== path.dirname(file)) return { problem: "its folder is a link" };
    descriptor = fs.openSync(file, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK);
  } catch (error) {
    const problem = PROBLEMS[errorCode(error) ?? ""];
    if (problem) return { problem };
    throw error;
  }
  try {
    const stats = fs.fstatSync(descriptor);
    if (!stats.isFile()) return { problem: "it is not a regular file" };
    if (stats.size > MAX_REPORT_BYTES) return { problem: "it is larger than the limit of 16 MiB" };
    const text = decode(fs.readFileSync(descriptor));
    return text.trim() === "" ? { problem: "it is empty" } : { text };
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Every format begins with an ASCII character, so UTF-16 shows even without a byte-order mark. */
function decode(bytes: Buffer): string {
  const [first, second] = bytes;
  const even = bytes.subarray(0, bytes.length & ~1);
  const text = (): string => {
    if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return even.toString("utf16le");
    if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0)) return even.swap16().toString("utf16le");
    return bytes.toString();
  };
  return text().replace(/^\ufeff+/, "");
}
