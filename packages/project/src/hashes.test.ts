import fs from "node:fs";
import { hashTree, LITTER } from "@astra/contract/internal/fs";
import { type Files, tempDir, writeFiles } from "@astra/testkit";
import { expect, test } from "vitest";
import { hashInputs, loadProject } from "./index.js";
import { hashVerifier } from "./internal.js";

const TOML = `[project]
id = "a"
workspace = "public"
exclude = ["node_modules", "dist"]
[verification]
command = """
cd verifier
./grade"""
timeout_seconds = 5
[templates]
bench = "template.md"
[extensions]
directories = ["notes"]
`;
const FILES = {
  ".astra/project.toml": TOML,
  "instruction.md": "Café\nau lait\n",
  "template.md": "Go:\n{{task}}\n",
  "notes/a.md": "one\ntwo\n",
  "public/a.txt": "a",
  "verifier/grade": "true",
};
const withToml = (from: string, to: string): Files => ({ ".astra/project.toml": TOML.replace(from, to) });

async function changedBy(files: Files) {
  const hashes = async (extra: Files) => (await hashInputs(await loadProject(tempDir({ ...FILES, ...extra })))).inputs;
  const [before, after] = [await hashes({}), await hashes(files)];
  return Object.keys(before).filter((name) => before[name] !== after[name]);
}

test.for([
  ["instruction", { "instruction.md": "Tea" }],
  ["workspace", { "public/b.txt": "" }],
  ["setup", withToml('"dist"', '"build"')],
  ["setup", withToml("[verification]", 'setup_command = "make"\n[verification]')],
  ["verifier", { "verifier/grade": "false" }],
  ["verifier", { "verifier/dist/case": "exclude is for the workspace alone" }],
  ["verifier", withToml("= 5", "= 6")],
  ["template", { "template.md": "{{task}}" }],
  ["extensions", { "notes/b.txt": "three" }],
] as [string, Files][])("a change to the %s shows there alone", async ([name, files]) => {
  expect(await changedBy(files)).toEqual([name]);
});

test("saving the text inputs another way is no change", async () => {
  const windows = (text: string) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
  const reordered = TOML.replace("timeout_seconds = 5\n", "")
    .replace("[verification]", '[verification]\ntimeout_seconds = "5" # seconds')
    .replace('"node_modules", "dist"', '"dist", "node_modules"');
  const files = {
    ".astra/project.toml": Buffer.from(windows(reordered), "utf16le"),
    "instruction.md": Buffer.from("Café\r\nau lait", "latin1"),
    "template.md": windows(FILES["template.md"]),
    "notes/a.md": windows(FILES["notes/a.md"]),
  };
  expect(await changedBy(files)).toEqual([]);
});

test("litter, excluded files, the solution and run settings are no change", async () => {
  const names = ["public/.DS_Store", "public/x/node_modules/a", "verifier/__pycache__/a.pyc", "solution/a.txt"];
  const files = { ...Object.fromEntries(names.map((name) => [name, "x"])), ".astra/project.toml": `${TOML}[bench]` };
  expect(await changedBy(files)).toEqual([]);
});

test("the workspace's hash is that of its tree, and an absent one is empty", async () => {
  const project = await loadProject(tempDir(FILES));
  const tree = await hashTree(project.workspaceDir, { exclude: [...project.exclude, ...LITTER] });
  expect(await hashInputs(project)).toMatchObject({ inputs: { workspace: tree.sha256 }, workspaceTree: tree });
  expect((await hashInputs({ ...project, workspaceDir: null })).workspaceTree).toEqual(await hashTree(tempDir()));
});

test.for([
  ["verifier", ""],
  ["verifier/lib", ""],
  ["verifier/lib.py", "/lib.py"],
])("a change behind the link %s is a change to the verifier", async ([link, below]) => {
  const shared = tempDir({ "lib.py": "1" });
  const dir = tempDir(FILES);
  fs.rmSync(`${dir}/${link}`, { recursive: true, force: true });
  fs.symlinkSync(shared + below, `${dir}/${link}`);
  const project = await loadProject(dir);
  const before = await hashVerifier(project);
  writeFiles(shared, { "lib.py": "2" });
  expect(await hashVerifier(project)).not.toBe(before);
});
