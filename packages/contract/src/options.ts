// Checks what a caller passes to a public function, since plain JavaScript has no compiler to do it.
import { RequestError } from "./errors.js";

/** `path` leads to the value at fault. `isChoice` marks a value that is safe to quote back. */
type Problem = { path: string[] } & ({ meant: string } | { expected: string; given: unknown; isChoice?: boolean });

/** A plain function, since a zod schema is slower to build at each start and to run at each step. */
export class OptionRule {
  constructor(readonly problemIn: (value: unknown) => Problem | undefined) {}

  optional(): OptionRule {
    return new OptionRule((value) => (value === undefined ? undefined : this.problemIn(value)));
  }

  nullable(): OptionRule {
    return new OptionRule((value) => (value === null ? undefined : this.problemIn(value)));
  }

  nullish(): OptionRule {
    return this.nullable().optional();
  }

  and(other: OptionRule): OptionRule {
    return new OptionRule((value) => this.problemIn(value) ?? other.problemIn(value));
  }
}

const rule = (expected: string, holds: (value: unknown) => boolean, isChoice = false): OptionRule =>
  new OptionRule((given) => (holds(given) ? undefined : { path: [], expected, given, isChoice }));
const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Promise);
/** A number in a string, as an environment variable holds it, counts as that number. */
const numberIn = (value: unknown): number =>
  typeof value === "number" || (typeof value === "string" && value.trim() !== "") ? Number(value) : Number.NaN;

const RECORD = rule("an object", isObject);
/** The entries of a `Map` would be passed over. */
const TABLE = rule("a plain object", (value) => Object.prototype.toString.call(value) === "[object Object]");
const ARRAY = rule("an array", Array.isArray);

/** Each text finishes the sentence "NAME must be ...". Add `.nullish()` to a rule for an option that may be left out. */
export const mustBe = {
  rule,
  text: rule("a string", (value) => typeof value === "string"),
  name: rule("a string that is not empty", (value) => typeof value === "string" && value !== ""),
  path: rule("a path, as a string", (value) => typeof value === "string"),
  boolean: rule("true or false", (value) => typeof value === "boolean"),
  callback: rule("a function", (value) => typeof value === "function"),
  signal: rule("an AbortSignal", (value) => isObject(value) && typeof value.aborted === "boolean"),
  env: rule("an object of variables, such as process.env", isObject),
  record: RECORD,
  array: ARRAY,
  number: (least: number): OptionRule => rule(`a number, ${least} or more`, (value) => numberIn(value) >= least),
  whole: (least: number): OptionRule =>
    rule(`a whole number, ${least} or more`, (value) => {
      const number = numberIn(value);
      return number >= least && Math.floor(number) === number;
    }),
  oneOf: (choices: readonly string[]): OptionRule =>
    rule(`one of ${choices.join(", ")}`, (value) => choices.includes(value as string), true),
  listOf: (item: OptionRule): OptionRule =>
    ARRAY.and(members((list) => Array.from(list as unknown[], (_, index) => [String(index), item]))),
  recordOf: (value: OptionRule): OptionRule =>
    TABLE.and(members((record) => Object.keys(record).map((key) => [key, value]))),
  /** Something that Astra made, or that implements one of its interfaces, known by one of its members. */
  having: (member: string, expected: string): OptionRule =>
    rule(expected, (value) => isObject(value) && value[member] !== undefined),
  object: optionsObject,
};

/**
 * Other keys are let through, since callers spread wider objects, unless one is a misspelling of an option that is
 * missing. Settings are often spread over their defaults, so with `isSettings` any key close to an option is refused.
 */
function optionsObject(shape: Record<string, OptionRule>, { isSettings = false } = {}): OptionRule {
  const names = Object.keys(shape);
  const rules = Object.entries(shape);
  const nearNames = new Map<string, string[]>();
  const spelling = new OptionRule((given) => {
    const value = given as Record<string, unknown>;
    for (const key of Object.keys(value)) {
      if (key in shape || value[key] === undefined) continue;
      const near = nearNames.get(key) ?? names.filter((name) => isNear(stemOf(key), stemOf(name), isSettings));
      nearNames.set(key, near);
      const meant = near.find((name) => isSettings || value[name] === undefined);
      if (meant) return { path: [key], meant };
    }
    return undefined;
  });
  return RECORD.and(spelling).and(members(() => rules));
}

/** For an object or an array, with a rule for each of its keys. */
function members(rulesOf: (value: object) => [key: string, rule: OptionRule][]): OptionRule {
  return new OptionRule((value) => {
    for (const [key, member] of rulesOf(value as object)) {
      const problem = member.problemIn((value as Record<string, unknown>)[key]);
      if (problem) return { ...problem, path: [key, ...problem.path] };
    }
    return undefined;
  });
}

function isNear(given: string, option: string, isSettings: boolean): boolean {
  const isAlike = isSettings ? given.length > 3 && option.endsWith(given) : given === option;
  return isAlike || typosOf(option).includes(given);
}

/** Two neighbours swapped, or an inner letter left out, so `model` never gives `mode`. A short word has none. */
function typosOf(word: string): string[] {
  return Array.from({ length: word.length < 5 ? 0 : word.length - 2 }, (_, index) => {
    const [start, letter, rest] = [word.slice(0, index + 1), word[index + 1], word.slice(index + 2)];
    return [start + rest, start + rest[0] + letter + rest.slice(1)];
  }).flat();
}

/** `baseURL` and `base_url` have the stem of `baseUrl`, `maxSteps` that of `steps`, and `budget` that of `budgetUsd`. */
function stemOf(name: string): string {
  return name
    .toLowerCase()
    .replace(/[-_]/g, "")
    .replace(/^max|(seconds|ms|usd|chars|s)$/g, "");
}

/** Throws a `RequestError` that names what is wrong in `value`. The members of one named `options` go by their own names. */
export function checkOption(name: string, value: unknown, expected: OptionRule): void {
  const problem = expected.problemIn(value);
  if (!problem) return;
  const isMember = name === "options" && problem.path.length > 0;
  const place = [...(isMember ? [] : [name]), ...problem.path].join(".");
  if ("meant" in problem) throw new RequestError(`${place} is no option. Did you mean ${problem.meant}?`);
  const { given, isChoice } = problem;
  if (given === undefined) throw new RequestError(`${place} is missing. It must be ${problem.expected}`);
  const shown = isChoice && typeof given === "string" ? JSON.stringify(given) : kindOf(given);
  throw new RequestError(`${place} must be ${problem.expected}, not ${shown}`);
}

/** Text is not quoted back, since a key or a URL with a password may be in the wrong place. */
function kindOf(value: unknown): string {
  if (typeof value === "string") return value === "" ? "an empty string" : "a string";
  if (typeof value === "function") return "a function";
  if (value instanceof Promise) return "a promise: await it first";
  if (Array.isArray(value)) return "an array";
  if (value instanceof Map) return "a Map";
  return isObject(value) ? "this object" : String(value);
}
