import fs from "node:fs";
import { RequestError } from "@astra/contract";
import { tempDir } from "@astra/testkit";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readConfig } from "./index.js";
import { saveConfig } from "./internal.js";

const CLEAN = { baseUrl: "https://gateway.invalid/v1", model: "modèle", prices: { m: { input: 2.5, output: 10 } } };
const TEXT = JSON.stringify(CLEAN, null, 2);
const home = (content) => ({ ASTRA_HOME: tempDir({ "config.json": content }) });
const fileOf = (env) => `${env.ASTRA_HOME}/config.json`;
const modeOf = (file) => fs.statSync(file).mode & 0o777;

test.each([null, "", "\uFEFF\r\n"])("no file, or an empty one, is no settings: %j", (content) => {
  expect(readConfig(home(content))).toEqual({});
});

test.each([
  ["a byte-order mark", `\uFEFF${TEXT}`],
  ["CRLF", TEXT.replaceAll("\n", "\r\n")],
  ["UTF-16LE", Buffer.from(`\uFEFF${TEXT}`, "utf16le")],
  ["UTF-16BE", Buffer.from(`\uFEFF${TEXT}`, "utf16le").swap16()],
  ["UTF-16 with no mark", Buffer.from(TEXT, "utf16le")],
  ["Windows-1252", Buffer.from(TEXT, "latin1")],
  ["quoted numbers", TEXT.replace("2.5", '" 2.5"').replace("10", '"1e1"')],
  ["padded text", TEXT.replace("/v1", "/v1 ").replace('"m"', '" m "')],
  ["nulls and blanks", JSON.stringify({ ...CLEAN, apiKey: " ", reasoning: null, version: "1" })],
  ["keys of a later version", JSON.stringify({ ...CLEAN, theme: "dark" })],
])("%s reads like the clean file", (_name, content) => {
  expect(readConfig(home(content))).toEqual(CLEAN);
});

test.each([
  ['{\n"model": "a",\n}', /line 3: this is not valid JSON/],
  ['{\n"model": "a"\n"apiKey": "b"\n}', /line 3/],
  ['{\n"apiKey": sk-secret,\n"model": "a"\n}', /line 2/],
  ['{\n"model": "a",\n"apiKey": "sk-secret', /line 3/],
  ["[]", /must hold one JSON object/],
  ['{"version": 2}', /version is from a newer Astra: upgrade/],
  ['{"model": 5}', /model must be text/],
  ['{"base_url": "x"}', /base_url is not a setting: rename it to baseUrl/],
  ['{"prices": {"m": {"input": 1}}}', /prices\.m\.output must be a number of USD/],
  ['{"prices": {"m": {"input": "", "output": 1}}}', /prices\.m\.input must be a number/],
  ['{"prices": {"m": {"input": "1,5", "output": 1}}}', /prices\.m\.input must be a number/],
  ['{"prices": {"m": {"input": -1, "output": 1}}}', /prices\.m\.input must be 0 or more/],
  ['{"prices": {"m": {"input": 1, "output": 1, "cache_read": 0}}}', /prices\.m\.cache_read .* cacheRead/],
  ['{"prices": {"m": 3}}', /prices\.m must look like/],
  [" ".repeat(2 ** 20 + 1), /at most 1 MiB/],
])("bad file %# is refused by name, and not quoted", (content, expected) => {
  const env = home(content);
  expect(() => readConfig(env)).toThrow(RequestError);
  expect(() => readConfig(env)).toThrow(fileOf(env));
  expect(() => readConfig(env)).toThrow(expected);
  expect(() => readConfig(env)).not.toThrow(/sk-secret/);
});

test("a stray character is found on whichever line it is", () => {
  const env = home(null);
  const lines = TEXT.split("\n");
  const property = fc.property(fc.nat(lines.length - 1), fc.constantFrom("@", "'", "//", "“"), (at, stray) => {
    fs.writeFileSync(fileOf(env), lines.with(at, stray + lines[at]).join("\r\n"));
    expect(() => readConfig(env)).toThrow(`line ${at + 1}:`);
  });
  fc.assert(property, { seed: 1 });
});

test("a first save makes a private, versioned file in a private folder", async () => {
  const env = { ASTRA_HOME: `${tempDir()}/home` };
  await saveConfig(env, { model: "a" });
  expect(JSON.parse(fs.readFileSync(fileOf(env), "utf8"))).toEqual({ version: 1, model: "a" });
  expect([modeOf(env.ASTRA_HOME), modeOf(fileOf(env))]).toEqual([0o700, 0o600]);
});

test("a save keeps unknown keys and a link, and removes what is undefined", async () => {
  const dir = tempDir({ dotfile: '{"theme": {"a": 1}, "model": "a", "reasoning": "low"}' });
  fs.symlinkSync("dotfile", `${dir}/config.json`);
  await saveConfig({ ASTRA_HOME: dir }, { model: "b", reasoning: undefined });
  expect(JSON.parse(fs.readFileSync(`${dir}/dotfile`, "utf8"))).toEqual({ version: 1, theme: { a: 1 }, model: "b" });
});

test.each(['{"apiKey": "k",', '{"version": 2}'])("a save never replaces a file it cannot read: %s", async (content) => {
  const env = home(content);
  await expect(saveConfig(env, { model: "b" })).rejects.toThrow(RequestError);
  expect(fs.readFileSync(fileOf(env), "utf8")).toBe(content);
});

test("a file that holds a key is made private when it is read", () => {
  const env = home('{"apiKey": "k"}');
  fs.chmodSync(fileOf(env), 0o644);
  expect(readConfig(env).apiKey).toBe("k");
  expect(modeOf(fileOf(env))).toBe(0o600);
});
