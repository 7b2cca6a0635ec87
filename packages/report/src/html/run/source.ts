import type { Check } from "@astra/contract";
import { RUN_FILES } from "@astra/contract/internal";
import type { Read } from "../../runs/files.js";
import { readResult } from "../../runs/reader.js";
import type { Run } from "../../runs/run.js";
import { readTranscript, type Transcript } from "../../runs/transcript.js";
import { readExcerpt } from "./excerpt.js";

const MOST_LOG_BYTES = 200_000;
const MOST_PATCH_BYTES = 1_000_000;

/** All that a run's page shows. A file that cannot be read costs the page only that part. */
export interface RunSource {
  run: Run;
  transcript: Read<Transcript>;
  checks: Check[];
  patch: Read<string>;
  verifierLog: Read<string>;
  agentLog: Read<string>;
}

export function readSource(root: string, run: Run): RunSource {
  const { record } = run;
  const result = run.verdict && readResult(root, record);
  const transcript = readTranscript(root, record);
  const isLost = transcript.kind === "missing" && RUN_FILES.journal in record.evidence;
  return {
    run,
    transcript: isLost ? { ...transcript, kind: "damaged" } : transcript,
    checks: result?.kind === "read" ? result.value.verification.checks : [],
    patch: readExcerpt(root, record, RUN_FILES.patch, MOST_PATCH_BYTES),
    verifierLog: readExcerpt(root, record, RUN_FILES.verifierLog, MOST_LOG_BYTES),
    agentLog: readExcerpt(root, record, RUN_FILES.agentLog, MOST_LOG_BYTES),
  };
}
