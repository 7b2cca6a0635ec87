import {
  CELL_STATUSES,
  cellIdentitySchema,
  cellRecordSchema,
  mustBe,
  type OptionRule,
  verdictSchema,
} from "@astra/contract/internal";
import type { ZodType } from "zod";

const { boolean, callback, listOf, object, oneOf, rule, text } = mustBe;
/** What is stored must pass the schema that reads it. */
const fits = (schema: ZodType, expected: string): OptionRule =>
  rule(expected, (value) => schema.safeParse(value).success);
const [identity, record, verdict] = [cellIdentitySchema.shape, cellRecordSchema.shape, verdictSchema.shape];

export const LEDGER_OPTIONS = object({ leasesExpire: boolean.nullish() });
export const CLAIM_OPTIONS = object({ decide: callback.optional(), despiteDamage: boolean.nullish() });
export const CELL_KEY = rule("the cellKey of a record", (value) => typeof value === "string");

export const CELLS = listOf(
  object({
    taskId: text,
    taskVersion: fits(identity.taskVersion, "a whole number, 0 or more"),
    agent: text,
    model: fits(identity.model, "a string, or null"),
    reasoning: text,
    variant: text.optional(),
    repeatIndex: fits(identity.repeatIndex, "a whole number, 1 or more"),
  }),
);

export const CHANGE_RULES: Record<string, OptionRule> = {
  status: oneOf(CELL_STATUSES),
  sessionId: text.nullable(),
  candidateSha256: fits(record.candidateSha256, "the sha256 that freezeCandidate gives, or null"),
  resultPath: fits(record.resultPath, "a relative path inside the output root, or null"),
  failureOwner: oneOf(record.failureOwner.unwrap().options).nullable(),
  error: text.nullable(),
  inputs: fits(record.inputs, "the inputs that hashInputs gives, or null"),
  variantInputs: fits(record.variantInputs, "as in a record"),
  evidence: fits(record.evidence, "an object of file names and their SHA-256 in hex"),
  spentUsd: fits(record.spentUsd, "a number"),
  earlierAttempts: fits(record.earlierAttempts, "as in a record"),
  earlierGrades: fits(record.earlierGrades, "as in a record"),
};

/** It has the other fields of a `Verdict` too, so that one can be spread into the changes. */
export const GRADE_RULES: Record<string, OptionRule> = {
  solved: boolean.nullable(),
  score: fits(verdict.score.or(verdict.score.unwrap().shape.percentage), "a number from 0 to 100, or a Score"),
  checks: listOf(object({ id: text, passed: boolean, message: text.optional() })),
  reason: text.nullable(),
  solvedScore: fits(verdict.solvedScore, "as in a verdict"),
  decidedBy: fits(verdict.decidedBy, "as in a verdict"),
};
