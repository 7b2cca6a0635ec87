// What an import found out about a commit. A task holds its own record, and the suite those of the commits left out.
import fs from "node:fs";
import path from "node:path";
import { writeDurably } from "@astra/contract/fs";
import { IMPORT_RECORD, jsonOrUndefined, jsonText, quietly } from "@astra/contract/internal";
import { sha256 } from "@astra/contract/internal/fs";
import * as z from "zod";
import { INSTRUCTION_FLAGS } from "./flags.js";
import type { GitImportSettings } from "./options.js";

export const LEFT_OUT_DIR = ".astra/left-out";

const origin = { commit: z.string(), settingsSha256: z.string() };

const taskRecordSchema = z.object({
  schema: z.literal("astra-imported-commit/v1"),
  ...origin,
  failToPass: z.array(z.string()),
  passToPass: z.array(z.string()),
  flags: z.array(z.enum(INSTRUCTION_FLAGS)),
  /** Shows whether a person has edited the instruction since. */
  instructionSha256: z.string(),
  describedBy: z.string().optional(),
});
export type TaskRecord = z.infer<typeof taskRecordSchema>;

const leftOutSchema = z.object({ schema: z.literal("astra-left-out-commit/v1"), ...origin, reason: z.string() });

/** Covers the settings that could change what is found. */
export function settingsHash(settings: GitImportSettings): string {
  const { testCommand, setupCommand, image, testPaths, repeat, timeoutSeconds, sandbox = "auto" } = settings;
  return sha256(JSON.stringify([testCommand, setupCommand, image, testPaths, repeat, timeoutSeconds, sandbox]));
}

function readRecord<T>(file: string, schema: z.ZodType<T>): T | undefined {
  return schema.safeParse(jsonOrUndefined(quietly(() => fs.readFileSync(file, "utf8")) ?? "")).data;
}

/** An instruction that a person has edited has no flags. */
export function readTaskRecord(dir: string): TaskRecord | undefined {
  const record = readRecord(path.join(dir, IMPORT_RECORD), taskRecordSchema);
  const instruction = quietly(() => fs.readFileSync(path.join(dir, "instruction.md"), "utf8")) ?? "";
  return record && record.instructionSha256 !== sha256(instruction) ? { ...record, flags: [] } : record;
}

const leftOutFile = (out: string, commit: string): string => path.join(out, LEFT_OUT_DIR, `${commit}.json`);

export function savedReason(out: string, commit: string, settings: GitImportSettings): string | undefined {
  const record = readRecord(leftOutFile(out, commit), leftOutSchema);
  return record?.settingsSha256 === settingsHash(settings) ? record.reason : undefined;
}

export async function saveReason(
  out: string,
  commit: string,
  settings: GitImportSettings,
  reason: string,
): Promise<void> {
  const record = { schema: "astra-left-out-commit/v1", commit, settingsSha256: settingsHash(settings), reason };
  fs.mkdirSync(path.join(out, LEFT_OUT_DIR), { recursive: true });
  await writeDurably(leftOutFile(out, commit), jsonText(record));
}

export function forgetReason(out: string, commit: string): void {
  fs.rmSync(leftOutFile(out, commit), { force: true });
}
