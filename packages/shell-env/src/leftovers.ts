import { tagId } from "./processes/marks.js";
import { sweep } from "./processes/sweep.js";

/** Ends what a killed Astra left running under `tag`. Rejects if some of it will not end within 30 s. */
export async function endProcesses(tag: string): Promise<void> {
  await sweep({ mark: tagId(tag) });
}
