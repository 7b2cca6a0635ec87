import fs from "node:fs";
import { tempDir } from "@astra/testkit";
import { expect, test } from "vitest";
import { createDurably, writeDurably } from "./durable.js";

test("a write replaces the file and leaves nothing else", async () => {
  const dir = tempDir({ file: "old" });
  await writeDurably(`${dir}/file`, "new", { mode: 0o600 });
  expect(fs.readFileSync(`${dir}/file`, "utf8")).toBe("new");
  expect(fs.statSync(`${dir}/file`).mode & 0o777).toBe(0o600);
  expect(fs.readdirSync(dir)).toEqual(["file"]);
});

test("of many that create one file, exactly one wins", async () => {
  const dir = tempDir();
  const won = await Promise.all([0, 1, 2, 3, 4].map((n) => createDurably(`${dir}/file`, `${n}`)));
  expect(won.filter(Boolean)).toHaveLength(1);
  expect(fs.readFileSync(`${dir}/file`, "utf8")).toBe(`${won.indexOf(true)}`);
  expect(fs.readdirSync(dir)).toEqual(["file"]);
});

test("taking the staging folder away stops a write that is under way", async () => {
  const dir = tempDir({ file: "old", "staging/keep": "" });
  const write = writeDurably(`${dir}/file`, "new", { stagingDir: `${dir}/staging` });
  fs.rmSync(`${dir}/staging`, { recursive: true });
  await expect(write).rejects.toThrow(/ENOENT/);
  expect(fs.readFileSync(`${dir}/file`, "utf8")).toBe("old");
});
