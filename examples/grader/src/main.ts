// Grades candidates that were made elsewhere: `node dist/main.js TASK CANDIDATES RESULTS`.
// Each folder in CANDIDATES is one model's workspace. Kill it at any time, or run several at once: each is graded once.
import fs from "node:fs";
import path from "node:path";
import { openLedger } from "@astra/ledger";
import { openGrader } from "@astra/verifier";

const [projectDir = "task", candidatesDir = "candidates", root = "results"] = process.argv.slice(2);
const isFolder = (name: string): boolean => fs.statSync(path.join(candidatesDir, name)).isDirectory();
const models = fs.readdirSync(candidatesDir).filter((name) => !name.startsWith(".") && isFolder(name));
const grader = await openGrader(projectDir);
for (const warning of grader.warnings) console.warn(warning);

const ledger = openLedger(root);
const cells = models.map((model) => ({ ...grader.task, agent: "elsewhere", model, reasoning: "none", repeatIndex: 1 }));
for (const { cellKey, model } of await ledger.register(cells)) {
  // A completed cell is declined, and so is one that a live process holds. A dead one's is taken over.
  const outcome = await ledger.claim(cellKey);
  if (outcome.kind === "claimed") await grader.grade(path.join(candidatesDir, `${model}`), { claim: outcome.claim });
  const verdict = ledger.verdictOf(cellKey);
  if (verdict) console.log(`${model}: ${verdict.error ?? `${verdict.status}, score ${verdict.solvedScore}`}`);
  if (verdict?.error) process.exitCode = 1;
}
ledger.close();
