import { splitAt } from "./splitter.js";

const NEWLINE = 0x0a;

/** Parts the helper's stream into a command's output and the `KEY WORD NUMBER` lines among it. */
export function readRecords(
  key: string,
  onOutput: (data: Buffer) => void,
  onRecord: (word: string, value: number) => void,
): (chunk: Buffer) => void {
  let record: string | undefined;
  const onData = (data: Buffer): void => {
    if (record === undefined) {
      onOutput(data);
      return;
    }
    const end = data.indexOf(NEWLINE);
    record += data.toString("latin1", 0, end === -1 ? data.length : end);
    if (end === -1) return;
    const [word = "", value] = record.trim().split(" ");
    record = undefined;
    onRecord(word, Number(value));
    if (end + 1 < data.length) onOutput(data.subarray(end + 1));
  };
  return splitAt(Buffer.from(key), onData, () => {
    record = "";
  }).write;
}
