import { RequestError } from "@astra/contract";
import { tempDir, writeFiles } from "@astra/testkit";
import { expect, onTestFinished, test, vi } from "vitest";
import { hashInputs } from "./index.js";
import { adHocProject } from "./internal.js";

test("the same task has the same id, whether typed or saved", async () => {
  const dir = tempDir({ "task.txt": "\ufeffSay hi\r\n" });
  const outputRoot = `${dir}/bench`;
  const typed = await adHocProject({ text: "Say hi", outputRoot });
  expect(typed).toMatchObject({ type: "greenfield", workspaceDir: null, verification: null, instruction: "Say hi" });
  expect((await adHocProject({ file: `${dir}/task.txt`, outputRoot })).id).toBe(typed.id);
  expect((await adHocProject({ text: "Say bye", outputRoot })).id).not.toBe(typed.id);
  expect((await adHocProject({ text: "Say hi", dir, outputRoot })).id).not.toBe(typed.id);
});

test("a folder gives the task unless a flag does", async () => {
  const dir = tempDir({ "task.md": "second" });
  const instruction = async (text?: string) => (await adHocProject({ dir, text, outputRoot: `${dir}/b` })).instruction;
  expect(await instruction()).toBe("second");
  writeFiles(dir, { "instruction.md": "first" });
  expect([await instruction(), await instruction("typed")]).toEqual(["first", "typed"]);
});

test("a folder is taken without the output root and Astra's home", async () => {
  const dir = tempDir({ "task.md": "Go" });
  vi.stubEnv("ASTRA_HOME", `${dir}/home`);
  onTestFinished(() => void vi.unstubAllEnvs());
  const before = await adHocProject({ dir, outputRoot: `${dir}/bench` });
  writeFiles(dir, { "bench/metrics.csv": "", "home/config.json": "{}" });
  const after = await adHocProject({ dir, outputRoot: `${dir}/bench` });
  expect(after.id).toBe(before.id);
  expect((await hashInputs(after)).workspaceTree.entries.map(({ path }) => path)).toEqual(["task.md"]);
});

test("a wrong task is refused by its flag", async () => {
  const dir = tempDir({ "empty.md": "\n" });
  const cases = [
    [{}, /-t TEXT, -f FILE or -p DIR/],
    [{ text: " " }, /^-t is empty/],
    [{ text: "x".repeat(4 * 2 ** 20 + 1) }, /^-t is larger than 4 MiB/],
    [{ text: "a", file: "b" }, /^-t and -f/],
    [{ file: `${dir}/gone.md` }, /^-f: .*gone\.md does not exist/],
    [{ file: `${dir}/empty.md` }, /^-f: .* is empty/],
    [{ file: dir }, /^-f: .* is a folder/],
    [{ file: "/dev/zero" }, /^-f: .* not a regular file/],
    [{ dir }, /^-p: .* has no instruction\.md or task\.md/],
    [{ dir: "" }, /^-p is empty/],
    [{ dir: `${dir}/empty.md` }, /^-p: .* is not a folder/],
    [{ dir, text: "a", outputRoot: dir }, /^-p: .* is the output root/],
    [{ text: "a", outputRoot: `${dir}/empty.md` }, /^--bench-root: .* is not a folder/],
    ...(process.platform === "linux" ? [[{ text: "a", outputRoot: "/proc/out" }, /^--bench-root: \/proc is not/]] : []),
  ] as const;
  for (const [task, expected] of cases) {
    const error = await adHocProject({ outputRoot: `${dir}/bench`, ...task }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(RequestError);
    expect(error.message).toMatch(expected);
  }
});
