import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { expect, test } from "vitest";
import { writeCell } from "../../test/roots.mjs";
import { scriptedRoot } from "../../test/scripted-root.js";
import { createRunReader } from "../index.js";

const replace = (make) => (file) => {
  fs.renameSync(file, `${file}.moved`);
  make(file);
};

test.each([
  ["is missing", replace(() => {})],
  ["differs from its hash in the ledger", (file) => fs.appendFileSync(file, " ")],
  ["is not a plain file", replace((file) => fs.symlinkSync(`${file}.moved`, file))],
  ["is not a plain file", replace((file) => execFileSync("mkfifo", [file]))],
])("a result that %s is ungraded, and its cost still counts", async (problem, harm) => {
  const { root, records, read } = await scriptedRoot([{ model: "a" }, { model: "b" }]);
  harm(`${root}/${records[0].resultPath}`);
  expect(await read()).toMatchObject([
    { damage: `result.json ${problem}`, verdict: null, spend: { usd: 0.02 } },
    { damage: null, verdict: { solved: true } },
  ]);
});

test("a run whose folder is gone has an unknown cost", async () => {
  const { root, records, read } = await scriptedRoot([{}]);
  fs.rmSync(`${root}/${records[0].runPath}`, { recursive: true });
  expect((await read())[0].spend).toEqual({ usd: null, knownUsd: 0.02 });
});

test("a result counts only once the ledger says that the cell has ended, and vouches for it", async () => {
  const { root, records } = await scriptedRoot([{}]);
  const read = async (change) => (await createRunReader(root).read([{ ...records[0], ...change }]))[0];
  expect(await read({ status: "verifying" })).toMatchObject({ verdict: null, damage: null });
  expect(await read({ evidence: {} })).toMatchObject({ verdict: null, damage: expect.stringContaining("no hash") });
  expect(await read({ evidence: {}, status: "failed" })).toMatchObject({ verdict: null, damage: null });
});

test("only the runs whose record changed are read again", async () => {
  const { root, records } = await scriptedRoot([{ model: "a" }, { model: "b", outcome: "unsolved" }]);
  const reader = createRunReader(root);
  const [first] = await reader.read(records);
  const runs = await reader.read([records[0], writeCell(root, { model: "b", outcome: "solved" })]);
  expect(runs[0]).toBe(first);
  expect(runs[1].verdict.solved).toBe(true);
});
