import fs from "node:fs";
import path from "node:path";
import { RequestError, type VerificationSettings } from "@astra/contract";
import { decodeBytes, isServiceUrl, PORT_PLACEHOLDER, VERIFIER_FORMATS } from "@astra/contract/internal";
import { isInside, lstatOf } from "@astra/contract/internal/fs";
import * as z from "zod";
import { existing, realLocation, resolvePath } from "./paths.js";
import type { ProjectFile } from "./tables.js";
import type { TomlFile } from "./toml-file.js";
import type { Project } from "./types.js";
import {
  command,
  filePath,
  given,
  glob,
  listOf,
  oneOf,
  seconds,
  table,
  text,
  trueOrFalse,
  variableName,
} from "./values.js";

export const VERIFIER_DIR = "verifier";
export const VERIFIER_SCRIPT = `${VERIFIER_DIR}/run_verifier.py`;

const HTTP_URL = 'a URL, such as "http://127.0.0.1:{{port}}/ready"';
const httpUrl = z.string({ error: HTTP_URL }).trim().refine(isServiceUrl, { error: HTTP_URL });

const FILE_NAME = 'a file name, such as "report.json"';
const fileName = text(FILE_NAME).refine((name) => name.split("/").every((part) => !["", ".", ".."].includes(part)), {
  error: FILE_NAME,
});

const serviceVariable = variableName.refine((name) => !/^(ASTRA_GATEWAY_\w+|PATH|HOME|PORT)$/.test(name), {
  error: 'a variable of the service\'s own, such as "API_TOKEN"',
});

export const verificationTable = table("verification", {
  command,
  format: oneOf(VERIFIER_FORMATS),
  report: fileName,
  timeout_seconds: seconds,
  on_no_report: oneOf(["infrastructure", "candidate"]),
  verify_unsubmitted: trueOrFalse,
  start_command: command,
  base_url: httpUrl,
  base_url_env: serviceVariable,
  readiness_url: httpUrl,
  readiness_timeout_seconds: seconds,
  token_env: serviceVariable,
  tests: filePath,
  protect: listOf(glob),
  required_tests: filePath,
}).partial();

/** The `[verification]` table, with the command of a verifier that is found by its name. Null is no verifier. */
export function readVerification({ dir, data, at }: TomlFile<ProjectFile>): VerificationSettings | null {
  const command = data.verification?.command ?? discoverCommand(dir);
  if (command === null && data.verification === undefined) return null;
  if (command === null) {
    throw new RequestError(`${at("verification")} has nothing to run. Add a command, or write ${VERIFIER_SCRIPT}`);
  }
  const table = data.verification ?? {};
  if (table.start_command !== undefined && table.readiness_url === undefined) {
    const remedy = "Add a readiness_url that answers 2xx once the service is up";
    throw new RequestError(`${at("verification", "start_command")} needs a way to tell that it has started. ${remedy}`);
  }
  if (table.start_command === undefined && table.readiness_url?.match(PORT_PLACEHOLDER)) {
    const remedy = "Add a start_command, or write the port of the service that is already running";
    throw new RequestError(
      `${at("verification", "readiness_url")} waits on {{port}}, where nothing listens. ${remedy}`,
    );
  }
  if (table.required_tests !== undefined && table.format !== "junit") {
    throw new RequestError(
      `${at("verification", "required_tests")} names cases of a JUnit report. Set format = "junit"`,
    );
  }
  const named = (kind: "folder" | "file", key: "tests" | "required_tests"): string | undefined => {
    if (table[key] === undefined) return undefined;
    const file = resolvePath(dir, table[key]);
    existing(kind, file, () => at("verification", key));
    if (kind === "file" && decodeBytes(fs.readFileSync(file), { fallback: "utf-8" }).text.trim() === "") {
      throw new RequestError(`${at("verification", key)}: ${file} names no test. Write one check id a line`);
    }
    return path.relative(dir, file) || ".";
  };
  return given({
    command,
    format: table.format,
    report: table.report,
    timeoutSeconds: table.timeout_seconds,
    onNoReport: table.on_no_report,
    verifyUnsubmitted: table.verify_unsubmitted,
    startCommand: table.start_command,
    baseUrl: table.base_url,
    baseUrlEnv: table.base_url_env,
    readinessUrl: table.readiness_url,
    readinessTimeoutSeconds: table.readiness_timeout_seconds,
    tokenEnv: table.token_env,
    tests: named("folder", "tests"),
    protect: table.protect,
    requiredTests: named("file", "required_tests"),
  });
}

/** The real locations of what `tests` and `required_tests` name, by key. */
export function testInputsOf({ dir, verification }: Project): [key: string, place: string][] {
  const named = Object.entries({ tests: verification?.tests, required_tests: verification?.requiredTests });
  return named.flatMap(([key, file]) => (file === undefined ? [] : [[key, realLocation(path.resolve(dir, file))]]));
}

/** Hidden tests stay apart from what the agent gets, from the solution, and from what runs write. */
export function checkTestInputs(project: Project, { at }: TomlFile<ProjectFile>, outputRoot: string): void {
  const { dir, workspaceDir, solutionDir } = project;
  const others = {
    "the project": dir,
    "the workspace": workspaceDir,
    "the solution": solutionDir,
    "the output root": outputRoot,
  };
  for (const [key, place] of testInputsOf(project)) {
    const refuse = (fault: string): never => {
      throw new RequestError(`${at("verification", key)} ${fault}. Keep it apart, as in ${VERIFIER_DIR}/`);
    };
    if (workspaceDir !== null && isInside(place, workspaceDir)) refuse("is in the workspace, which the agent gets");
    for (const [what, other] of Object.entries(others))
      if (other !== null && isInside(other, place)) refuse(`holds ${what}`);
  }
}

function discoverCommand(dir: string): string | null {
  const script = path.join(dir, VERIFIER_SCRIPT);
  if (!lstatOf(script)) return null;
  existing("file", script, () => "the verifier");
  return `python3 ${VERIFIER_SCRIPT} --report "$ASTRA_VERIFIER_REPORT"`;
}
