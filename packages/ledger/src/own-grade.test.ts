import fs from "node:fs";
import path from "node:path";
import { judge } from "@astra/contract";
import { tempDir, writeFiles } from "@astra/testkit";
import { expect, onTestFinished, test } from "vitest";
import { openLedger, RequestError } from "./index.js";

const CELL = { taskId: "t", taskVersion: 1, agent: "mine", model: "m", reasoning: "none", repeatIndex: 1 };
const CHECKS = [
  { id: "a", passed: true },
  { id: "b", passed: false, message: "off by one", weight: 3 },
];

async function claimed() {
  const root = tempDir();
  const ledger = openLedger(root);
  onTestFinished(() => ledger.close());
  const [{ cellKey, runPath }] = await ledger.register([CELL]);
  const { claim } = await ledger.claim(cellKey);
  const stored = () => openLedger(root).verdictOf(cellKey);
  return { root, ledger, cellKey, claim, stored, file: path.join(root, runPath, "result.json") };
}

const spread = judge({ kind: "candidate_fault", reason: "no build", decidedBy: "repeated" });

test.for([
  [
    { solved: false, score: 25, checks: CHECKS },
    { status: "failed", solvedScore: 25, checks: CHECKS, failureOwner: "candidate" },
  ],
  [
    { status: "completed", solved: true, score: { percentage: 90, hardFailPassed: true } },
    { status: "passed", solvedScore: 90 },
  ],
  [{ solved: true }, { solved: true, solvedScore: 100, failureOwner: null }],
  [{ ...spread, status: "completed" }, spread],
])("the grade %j is stored, and another reader gets it", async ([grade, verdict]) => {
  const { ledger, cellKey, claim, stored } = await claimed();
  expect(stored()).toBeUndefined();
  await claim.release(grade);
  expect(stored()).toMatchObject(verdict);
  expect(ledger.record(cellKey)).toMatchObject({ status: "completed", failureOwner: stored().failureOwner });
});

test("a verdict with no grade can be spread into a failure", async () => {
  const { claim, stored } = await claimed();
  await claim.release({ ...claim.record, ...judge({ kind: "infrastructure", error: "no disk" }), status: "failed" });
  expect([claim.record.status, claim.record.error, stored()]).toEqual(["failed", "no disk", undefined]);
});

test("options may be part of a wider object", async () => {
  const { root, cellKey } = await claimed();
  const wider = { concurrency: 2, decide: () => null };
  expect((await openLedger(root, wider).claim(cellKey, wider)).kind).toBe("held");
});

test("a stored grade is not replaced, and one that was edited is not believed", async () => {
  const { ledger, cellKey, claim, stored, file } = await claimed();
  await claim.release({ solved: false });
  const again = await ledger.claim(cellKey, { decide: () => ({}) });
  await expect(again.claim.release({ solved: true })).rejects.toThrow(/has a grade already/);
  expect(stored().solved).toBe(false);
  fs.writeFileSync(file, fs.readFileSync(file, "utf8").replace('"solved": false', '"solved": true'));
  expect(stored).toThrow(/result.json is missing or was changed/);
});

test("a result.json of the holder's own is left as it is", async () => {
  const { root, claim, file } = await claimed();
  const resultPath = path.relative(root, file);
  writeFiles(root, { [resultPath]: "mine" });
  await claim.release({ status: "completed", resultPath, solved: true });
  expect(fs.readFileSync(file, "utf8")).toBe("mine");
});

test.for<[string, (given) => unknown]>([
  [
    "cells.0.repeatIndex must be a whole number, 1 or more",
    ({ ledger }) => ledger.register([{ ...CELL, repeatIndex: 0 }]),
  ],
  ["cells.1.model is missing", ({ ledger }) => ledger.register([CELL, { ...CELL, model: undefined }])],
  ["cells must be an array", ({ ledger }) => ledger.register(CELL)],
  ["is not a folder", () => openLedger(`${tempDir({ file: "" })}/file`).register([CELL])],
  ["root is missing", () => openLedger(undefined)],
  ["Did you mean leasesExpire?", ({ root }) => openLedger(root, { leases_expire: true })],
  ["must be the cellKey", ({ ledger, claim }) => ledger.claim(claim.record)],
  ["must be the cellKey", ({ ledger }) => ledger.verdictOf(1)],
  ["is not registered", ({ ledger }) => ledger.claim("other")],
  ["decide must be a function", ({ ledger, cellKey }) => ledger.claim(cellKey, { decide: true })],
  ["status must be one of", ({ claim }) => claim.release({ status: "passed" })],
  ["points would not be stored", ({ claim }) => claim.release({ status: "completed", points: 3 })],
  ["solvedScore would not be stored", ({ claim }) => claim.release({ solved: false, solvedScore: 70 })],
  ["score would not be stored", ({ claim }) => claim.advance({ score: 3 })],
  ["model cannot change", ({ claim }) => claim.release({ model: "other" })],
  ["solved must be true or false", ({ claim }) => claim.release({ status: "completed", score: 0 })],
  ["from 0 to 100", ({ claim }) => claim.release({ solved: true, score: 120 })],
  ["checks.0.id is missing", ({ claim }) => claim.release({ solved: true, checks: [{ name: "a", passed: true }] })],
  ['a graded cell is "completed"', ({ claim }) => claim.release({ status: "failed", solved: false })],
  ["without a candidateSha256", ({ claim }) => claim.advance({ status: "verifying" })],
])("a slip is a RequestError that changes nothing: %s", async ([message, slip]) => {
  const given = await claimed();
  const error = await (async () => slip(given))().catch((thrown) => thrown);
  expect(error).toBeInstanceOf(RequestError);
  expect(error.message).toContain(message);
  expect(await given.ledger.records()).toMatchObject([{ status: "generating" }]);
  expect(fs.existsSync(given.file)).toBe(false);
});
