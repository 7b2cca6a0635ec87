import { tempDir } from "@astra/testkit";
import { createRunReader } from "../src/index.js";
import { writeCell } from "./roots.mjs";

/** A temporary output root that holds `cells`. */
export async function scriptedRoot(cells) {
  const root = tempDir();
  const records = cells.map((cell) => writeCell(root, cell));
  const read = () => createRunReader(root).read(records);
  return { root, records, read, runs: await read() };
}
