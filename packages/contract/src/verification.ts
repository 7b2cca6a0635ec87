import * as z from "zod";

export const VERIFIER_FORMATS = ["astra", "junit", "exit-code", "reward"] as const;

/** Stands for the service's port in a command or URL. */
export const PORT_PLACEHOLDER = /\{\{\s*port\s*\}\}/g;

/** Whether it is an HTTP URL once the port is filled in. */
export function isServiceUrl(url: string): boolean {
  return /^https?:\/\//i.test(url) && URL.canParse(url.replace(PORT_PLACEHOLDER, "1"));
}

/** The `[verification]` table. What is left out takes the verifier's default. */
export interface VerificationSettings {
  command: string;
  format?: (typeof VERIFIER_FORMATS)[number];
  /** The report's file name. */
  report?: string;
  timeoutSeconds?: number;
  onNoReport?: "infrastructure" | "candidate";
  verifyUnsubmitted?: boolean;
  startCommand?: string;
  baseUrl?: string;
  baseUrlEnv?: string;
  readinessUrl?: string;
  readinessTimeoutSeconds?: number;
  tokenEnv?: string;
  /** A folder, from the project's, that is laid over the candidate's copy. `command` then runs in the copy. */
  tests?: string;
  /** Globs that go back to the task's own state. What the candidate added there is dropped. */
  protect?: readonly string[];
  /** A file, from the project's folder, with one check id a line. Exactly those checks decide. */
  requiredTests?: string;
}

export const scoreSchema = z.object({ percentage: z.number().min(0).max(100), hardFailPassed: z.boolean().nullable() });
/** A grade from 0 to 100, and whether the hard-fail checks passed, if the verifier said. */
export type Score = z.infer<typeof scoreSchema>;

export const checkSchema = z.looseObject({ id: z.string(), passed: z.boolean(), message: z.string().optional() });
/** One check of a verifier's report. Its own fields, such as a weight, are kept. */
export type Check = z.infer<typeof checkSchema>;

/** What Astra can see happen to commands from outside. */
export const OUTSIDE_FAULTS = ["full_disk", "sandbox_killed"] as const;

export const decidedBySchema = z.enum([
  "report",
  "agent_ending",
  "resource_limit",
  "control_passed",
  "repeated",
  "control_failed",
  "on_no_report",
  ...OUTSIDE_FAULTS,
  "processes_lost",
  "provider",
  "machine",
]);
/** The evidence that gave a run its grade, or left it out. docs/verification.md explains each. */
export type DecidedBy = z.infer<typeof decidedBySchema>;

/** What came of grading a candidate. `judge` turns it into a status and an owner. */
export type VerificationOutcome =
  | { kind: "graded"; passed: boolean; score: Score; checks: Check[]; decidedBy?: DecidedBy }
  /** No grade, through the candidate's fault: its setup failed, its service never got ready, or `on_no_report`. */
  | { kind: "candidate_fault"; reason: string; decidedBy?: DecidedBy }
  /** A valid report with status `error`. */
  | { kind: "verifier_error"; error: string }
  | { kind: "infrastructure"; error: string; decidedBy?: DecidedBy };
