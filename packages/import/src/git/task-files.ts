// The files of the project that a commit becomes.
import fs from "node:fs";
import path from "node:path";
import { writeDurably } from "@astra/contract/fs";
import { IMPORT_RECORD, jsonText } from "@astra/contract/internal";
import { sha256 } from "@astra/contract/internal/fs";
import type { Commit, GitHistory } from "@astra/project/internal";
import { stringify } from "smol-toml";
import { slugOf } from "../draft.js";
import { type CommitChange, deletedBy, textsOf } from "./change.js";
import type { TaskRecord } from "./commit-record.js";
import { type ChangeTexts, INSTRUCTION_FLAGS } from "./flags.js";
import { sourceLanguageOf } from "./languages.js";
import { newNames } from "./new-names.js";
import type { GitImportSettings } from "./options.js";
import { bashWord } from "./solution.js";

export const TESTS_DIR = "verifier/tests";
export const REQUIRED_TESTS = "verifier/required-tests.txt";
const PROJECT_TOML = ".astra/project.toml";
const MODEL_WRITTEN = "model-written";

/** The agent sees the id in its folder's path, so it ends in a hash of the commit's id, and not in that id. */
export function taskIdOf(commit: Commit, description: string): string {
  const words = slugOf(description.split("\n", 1)[0] ?? "").match(/^.{1,40}(?=-|$)/)?.[0];
  return `${words ?? "commit"}-${sha256(commit.id).slice(0, 8)}`;
}

export async function changeTextsOf(history: GitHistory, change: CommitChange): Promise<ChangeTexts> {
  const [source, tests] = [await textsOf(history, change.source), await textsOf(history, change.tests)];
  return { source, tests, names: newNames(source, tests) };
}

/** Writes all of `project.toml` but the tags of the instruction, which `writeInstruction` adds. */
export function writeProjectFile(dir: string, id: string, change: CommitChange, settings: GitImportSettings): void {
  const { setupCommand, testCommand, image, testPaths, timeoutSeconds } = settings;
  // Protected files come back, so a test file that the commit deleted has to be removed again.
  const removals = deletedBy(change.tests).map((file) => `[ -d ${bashWord(file)} ] || rm -f -- ${bashWord(file)}`);
  const tables = {
    project: {
      id,
      tags: tagsOf(change),
      workspace: "workspace",
      ...(setupCommand && { exclude: installFolders(change), setup_command: setupCommand, setup_once: true }),
    },
    sandbox: { network: "setup", ...(image && { image }) },
    verification: {
      format: "junit",
      command: [...removals, testCommand].join("\n"),
      timeout_seconds: timeoutSeconds,
      tests: TESTS_DIR,
      protect: testPaths,
      required_tests: REQUIRED_TESTS,
    },
  };
  fs.mkdirSync(path.join(dir, ".astra"), { recursive: true });
  fs.writeFileSync(path.join(dir, PROJECT_TOML), `# From commit ${change.commit.id}\n${stringify(tables).trim()}\n`);
}

/** Left out of the candidate, these are taken from setup for each grading, and are not hashed. */
function installFolders({ parentFiles, tests, source }: CommitChange): string[] {
  const tops = new Set([...parentFiles, ...tests, ...source].map((file) => file.path.split("/", 1)[0]));
  return ["node_modules", ".venv"].filter((name) => !tops.has(name)).map((name) => `/${name}`);
}

function tagsOf({ commit, source }: CommitChange): string[] {
  const languages = source.flatMap((file) => sourceLanguageOf(file.path)?.name ?? []);
  return [...new Set(languages), languages.length > 1 ? "several-files" : "one-file", commit.date.slice(0, 4)];
}

/** Writes the instruction, with its tags and the task's record. */
export async function writeInstruction(
  dir: string,
  text: string,
  record: Omit<TaskRecord, "instructionSha256">,
): Promise<TaskRecord> {
  const toml = fs.readFileSync(path.join(dir, PROJECT_TOML), "utf8");
  const own: string[] = [...INSTRUCTION_FLAGS, MODEL_WRITTEN].map((tag) => `"${tag}"`);
  const added = [...record.flags, ...(record.describedBy ? [MODEL_WRITTEN] : [])].map((tag) => `"${tag}"`);
  // As text, so that what a person has added to the file stays as it is.
  const tagged = toml.replace(/^tags = \[(.*)\]$/m, (_, list: string) => {
    const others = list
      .split(",")
      .map((tag) => tag.trim())
      .filter((tag) => tag && !own.includes(tag));
    return `tags = [ ${[...others, ...added].join(", ")} ]`;
  });
  const whole = { ...record, instructionSha256: sha256(text) };
  await writeDurably(path.join(dir, PROJECT_TOML), tagged);
  await writeDurably(path.join(dir, "instruction.md"), text);
  await writeDurably(path.join(dir, IMPORT_RECORD), jsonText(whole));
  return whole;
}
