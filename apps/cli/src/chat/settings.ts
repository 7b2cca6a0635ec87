import fs from "node:fs";
import path from "node:path";
import { DEFAULT_LIMITS, type Limits, RequestError } from "@astra/contract";
import type { ModelSettings } from "@astra/gateway";
import type { BenchOverrides } from "@astra/project";
import { benchOverridesSchema, parseBenchFlags } from "@astra/project/internal";
import type { TopFlags } from "../flags.js";
import { checkModel, checkReasoning } from "./picker.js";

/** What a chat's journal keeps for its resume. `--yes` is not among it: trust is given anew each time. */
export type SavedSettings = { reasoning: string; baseUrl: string; overrides: BenchOverrides };

export function readSettings({ reasoning, baseUrl, overrides }: Record<string, unknown>): Partial<SavedSettings> {
  return {
    reasoning: typeof reasoning === "string" ? reasoning : undefined,
    baseUrl: typeof baseUrl === "string" ? baseUrl : undefined,
    overrides: benchOverridesSchema.safeParse(overrides).data,
  };
}

/** The flags of a chat, checked. */
export interface ChatFlags {
  model?: string;
  reasoning?: string;
  cwd?: string;
  baseUrl?: string;
  overrides: BenchOverrides;
}

export function checkFlags({ model, reasoning, cwd, baseUrl, ...rest }: TopFlags): ChatFlags {
  const overrides = parseBenchFlags(rest);
  if (overrides.sandbox === "container") {
    throw new RequestError("--sandbox container needs a project that names an image. A chat can use bubblewrap");
  }
  if (cwd !== undefined && !isFolder(cwd))
    throw new RequestError(`--cwd: ${cwd} is not a folder. Name one that exists`);
  return {
    model: model === undefined ? undefined : checkModel(model),
    reasoning: reasoning === undefined ? undefined : checkReasoning(reasoning),
    cwd: cwd === undefined ? undefined : path.resolve(cwd),
    baseUrl,
    overrides,
  };
}

export function limitsOf(overrides: BenchOverrides): Limits {
  const { steps, wallSeconds, costUsd, commandTimeoutSeconds, maxOutputChars } = { ...DEFAULT_LIMITS, ...overrides };
  return { steps, wallSeconds, costUsd, commandTimeoutSeconds, maxOutputChars };
}

export function modelSettingsOf({ reasoning, overrides }: SavedSettings): ModelSettings {
  const { maxTokens, maxRetries = 5, requestTimeoutSeconds = 300 } = overrides;
  return { reasoning, maxTokens, maxRetries, requestTimeoutSeconds };
}

export function isFolder(dir: string): boolean {
  try {
    return fs.statSync(dir).isDirectory();
  } catch {
    return false;
  }
}
