import { RequestError } from "@astra/contract";
import { checkOption, mustBe, type OptionRule } from "@astra/contract/internal";
import type { BenchOverrides } from "@astra/project";
import { benchOverridesSchema, checkedOverrides } from "@astra/project/internal";
import type { ProjectRequest } from "./plan/plan-bench.js";

const { callback, env, having, listOf, number, object, path, record, rule, signal, text, whole } = mustBe;
const isText = (value: unknown): boolean => typeof value === "string";

const REQUEST = object({
  dir: path,
  outputRoot: path.optional(),
  overrides: record.optional(),
  tasks: rule("an array of globs", (tasks) => [tasks].flat().every(isText)).optional(),
  tags: listOf(text).optional(),
  redo: listOf(path).optional(),
});

export const PLAN = object({
  root: path,
  cells: listOf(having("task", "a cell that planProjects made").and(object({ repeatIndex: whole(1) }))),
  concurrency: whole(1),
  budgetUsd: number(0),
});

export const SIGNAL_OPTIONS = object({ signal: signal.nullish() });

/** The rule for `CallOptions`, with what a function takes besides. */
export function callOptionsRule(more: Record<string, OptionRule> = {}): OptionRule {
  return object({
    env,
    signal: signal.nullish(),
    baseUrl: text.nullish(),
    onEvent: callback.nullish(),
    onImage: callback.nullish(),
    onInstall: callback.nullish(),
    ...more,
  });
}

/** Checks a request, and returns its overrides. A setting beside them would be passed over, and with it a budget. */
export function overridesOf(request: ProjectRequest): BenchOverrides {
  checkOption("options", request, REQUEST);
  const overrides = checkedOverrides(request.overrides);
  const misplaced = Object.keys(benchOverridesSchema.shape).find(
    (key) => Object(request)[key] !== undefined && !(key in overrides),
  );
  if (misplaced) throw new RequestError(`${misplaced} is no option of the request. Move it into overrides`);
  return overrides;
}
