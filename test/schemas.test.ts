import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { Ajv } from "ajv";
import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { Site } from "../apps/cli/test/site.js";
import { readAstraReport } from "../packages/verifier/src/reports/astra.js";
import { JSON_SCHEMAS } from "./json-schemas.js";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const ajv = new Ajv({ allowUnionTypes: true });
const isValid = (name, data) => ajv.validate(JSON_SCHEMAS[name], data);

function expectValid(name, file) {
  const text = fs.readFileSync(file, "utf8");
  isValid(name, file.endsWith(".toml") ? parse(text) : JSON.parse(text));
  expect(ajv.errors, file).toBeNull();
}

test.each(Object.entries(JSON_SCHEMAS))("schemas/%s is current (npm run record)", async (name, schema) => {
  const file = path.join(ROOT, `schemas/${name}.schema.json`);
  const biome = path.join(ROOT, "node_modules/.bin/biome");
  const options = { cwd: ROOT, input: JSON.stringify(schema, null, 2), encoding: "utf8" };
  await expect(execFileSync(biome, ["format", `--stdin-file-path=${file}`], options)).toMatchFileSnapshot(file);
});

test("the example suite's files are valid", () => {
  const suite = path.join(ROOT, "examples/suite");
  const files = fs.readdirSync(suite, { recursive: true }).filter((file) => /\.astra\/\w+\.toml$/.test(file));
  expect(files.length).toBeGreaterThan(1);
  for (const file of files) expectValid(path.basename(file, ".toml"), path.join(suite, file));
});

test("what astra init and astra bench write is valid", async () => {
  const site = new Site();
  await site.astra("init", "task");
  await site.bench("--agent", "noop", "--result-file", site.path("receipt.json"));
  expectValid("project", site.path("task/.astra/project.toml"));
  expectValid("verifier-report", site.cell.file("verifier.json"));
  expectValid("result", site.cell.file("result.json"));
  expectValid("receipt", site.path("receipt.json"));
  expectValid("telemetry", site.path("receipt.json.telemetry.json"));
  expect(isValid("result", { ...site.cell.json("result.json"), verification: {} })).toBe(false);
});

test.each([
  ['[bench]\nmodels = "a,b"\n[sandbox]\nmemory = "2G"', true],
  ['[agents.mine]\ncommand = "true"', true],
  ["[bench]\nwall_secnds = 1", false],
  ["[bench]\nrepeat = 0", false],
  ['[verification]\nformat = "tap"', false],
])("a project with %j is valid: %s", (toml, expected) => {
  expect(isValid("project", parse(`[project]\nid = "a"\n${toml}`))).toBe(expected);
});

test.each([
  [{ schemaVersion: 1, score: { percentage: 0 } }, true],
  [{ schemaVersion: 1, status: "failed", score: { percentage: 75, hardFailPassed: true }, checks: [], own: 1 }, true],
  [{ schemaVersion: 1, status: "error", error: "no database" }, true],
  [{ schemaVersion: 1, status: "passed" }, false],
  [{ schemaVersion: 1, score: { percentage: 101 } }, false],
  [{ schemaVersion: 1, score: { percentage: -1 } }, false],
  [{ schemaVersion: 2, score: { percentage: 100 } }, false],
  [{ score: { percentage: 100 } }, false],
])("the schema and Astra agree on the report %j", (report, expected) => {
  const reading = readAstraReport(report, { task: { id: "a", version: 1 }, candidateSha256: "" });
  expect([isValid("verifier-report", report), reading.kind !== "invalid"]).toEqual([expected, expected]);
});
