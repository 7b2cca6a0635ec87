// Grades candidates that were made elsewhere: `node dist/main.js TASK CANDIDATES RESULTS`.
// Each folder in CANDIDATES is one model's work. Kill it at any time, or run several at once: each is graded once.
import fs from "node:fs";
import path from "node:path";
import { type CellRecord, cellStatusOf, judge, type Verdict } from "@astra/contract";
import { writeDurably } from "@astra/contract/fs";
import { type Claim, openLedger } from "@astra/ledger";
import { cleanUpAfter, freezeCandidate, verifyCandidate } from "@astra/verifier";

const [projectDir = "task", candidatesDir = "candidates", root = "results"] = process.argv.slice(2);
const task = { id: path.basename(path.resolve(projectDir)), version: 1 };
const cell = { taskId: task.id, taskVersion: task.version, agent: "elsewhere", reasoning: "none", repeatIndex: 1 };
const models = fs.readdirSync(candidatesDir).filter((name) => !name.startsWith("."));

const ledger = openLedger(root);
try {
  for (const { cellKey } of await ledger.register(models.map((model) => ({ ...cell, model })))) {
    // A completed cell is declined, and so is one that a live process holds. A dead one's is taken over.
    const outcome = await ledger.claim(cellKey);
    if (outcome.kind === "claimed") await grade(outcome.claim);
  }
  const records = await ledger.records();
  for (const record of records) console.log(`${record.model}: ${describe(record)}`);
  process.exitCode = records.every(({ status }) => status === "completed") ? 0 : 1;
} finally {
  ledger.close();
}

async function grade(claim: Claim): Promise<void> {
  for (const { id } of claim.abandoned) await cleanUpAfter(id);
  const candidateDir = path.join(candidatesDir, `${claim.record.model}`);

  // The hash is taken once, so a candidate that changes after a restart is refused and not graded.
  const candidateSha256 = claim.record.candidateSha256 ?? (await freezeCandidate(candidateDir)).sha256;
  await claim.advance({ status: "verifying", candidateSha256 });
  const { id: tag, signal } = claim;
  const { outcome, log } = await verifyCandidate({ candidateDir, candidateSha256, projectDir, task, tag, signal });
  const verdict = judge(outcome);

  // The evidence is written first and the record last, so a completed cell always has its file.
  const resultPath = `${claim.record.runPath}/verdict-${claim.id}.json`;
  fs.mkdirSync(path.join(root, claim.record.runPath), { recursive: true });
  await writeDurably(path.join(root, resultPath), JSON.stringify({ ...verdict, log }));
  const { failureOwner, error } = verdict;
  await claim.release({ status: cellStatusOf(verdict), resultPath, failureOwner, error });
}

function describe({ status, resultPath, failureOwner, error }: CellRecord): string {
  if (status === "failed") return `not graded (${failureOwner}): ${error}`;
  if (resultPath === null) return status;
  const verdict: Verdict = JSON.parse(fs.readFileSync(path.join(root, resultPath), "utf8"));
  return `${verdict.status}, score ${verdict.solvedScore}`;
}
