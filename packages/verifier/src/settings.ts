import { randomBytes } from "node:crypto";
import path from "node:path";
import { RequestError, type VerificationSettings } from "@astra/contract";
import { isServiceUrl, PORT_PLACEHOLDER, VERIFIER_FORMATS } from "@astra/contract/internal";

type Defaulted = "format" | "report" | "timeoutSeconds" | "onNoReport" | "readinessTimeoutSeconds";
export type Settings = VerificationSettings & Required<Pick<VerificationSettings, Defaulted>>;

const TEXTS_WITH_PORT = ["command", "startCommand", "baseUrl", "readinessUrl"] as const;

/** How messages write a setting: as `project.toml` does, or as the options of `verifyCandidate` do. */
export type Spelling = "toml" | "options";

export function nameOfSetting(key: keyof VerificationSettings, spelling: Spelling = "toml"): string {
  if (spelling === "options") return `settings.${key}`;
  return `[verification] ${key.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`)}`;
}

/** Throws a `RequestError` for settings that cannot work in this environment, and returns warnings for the user. */
export function checkVerification(
  settings: Partial<VerificationSettings>,
  env: NodeJS.ProcessEnv,
  spelling?: Spelling,
): string[] {
  const filled = withDefaults(settings);
  const { format, report, tokenEnv, startCommand, baseUrl, readinessUrl } = filled;
  const word = (key: keyof VerificationSettings): string => nameOfSetting(key, spelling).replace("[verification] ", "");
  const refuse = (key: keyof VerificationSettings, problem: string): never => {
    throw new RequestError(`${nameOfSetting(key, spelling)} ${problem}.`);
  };
  if (!VERIFIER_FORMATS.includes(format)) refuse("format", `must be one of ${VERIFIER_FORMATS.join(", ")}`);
  if (path.isAbsolute(report) || report.split("/").includes("..") || /(^|\/)\.?$/.test(report)) {
    refuse("report", `must be a file name such as "verifier-report.json", not "${report}"`);
  }
  if (settings.requiredTests !== undefined && format !== "junit")
    refuse("requiredTests", `needs ${word("format")} = "junit"`);
  for (const key of ["baseUrl", "readinessUrl"] as const) {
    if (!isUrlOrAbsent(filled[key]))
      refuse(key, `must be a URL such as "http://127.0.0.1:{{port}}/", not "${filled[key]}"`);
  }
  if (startCommand) {
    if (!readinessUrl)
      refuse("startCommand", `needs a ${word("readinessUrl")} that answers 2xx once the service is up`);
    return [];
  }
  if (tokenEnv && !env[tokenEnv]) {
    const remedy = `Export ${tokenEnv} with the service's token, or add a ${word("startCommand")}, and Astra makes one up`;
    refuse("tokenEnv", `names ${tokenEnv}, which is not set. ${remedy}`);
  }
  const outside = readinessUrl ?? (baseUrl?.match(PORT_PLACEHOLDER) ? undefined : baseUrl);
  if (!outside) return [];
  return [
    `Astra does not start the service at ${new URL(outside.replace(PORT_PLACEHOLDER, "0")).host}, so it cannot tie ` +
      `that service to the candidate. Add ${nameOfSetting("startCommand", spelling)} to grade the candidate's own.`,
  ];
}

export function withDefaults(settings: Partial<VerificationSettings>): Settings {
  const format = settings.format ?? "astra";
  const runsCandidateCode = format === "junit" || format === "exit-code";
  const prefix = settings.tokenEnv?.match(/^(.+?)_(?:BEARER_)?TOKEN$/)?.[1];
  return {
    ...settings,
    command: settings.command ?? 'python3 verifier/run_verifier.py --report "$ASTRA_VERIFIER_REPORT"',
    format,
    report: settings.report ?? "verifier-report.json",
    timeoutSeconds: settings.timeoutSeconds ?? 3600,
    onNoReport: settings.onNoReport ?? (runsCandidateCode ? "candidate" : "infrastructure"),
    readinessTimeoutSeconds: settings.readinessTimeoutSeconds ?? 60,
    baseUrlEnv: settings.baseUrlEnv ?? (prefix && `${prefix}_BASE_URL`),
  };
}

/** Whether the task's tests, and the runner's hooks and settings, are put back over the candidate's. */
export function restoresTests({ tests, protect }: Settings): boolean {
  return tests !== undefined || protect !== undefined;
}

/** Whether the task uses any of the keys against short cuts. Tasks without them keep the check ids that they had. */
export function isGuarded(settings: Settings): boolean {
  return restoresTests(settings) || settings.requiredTests !== undefined;
}

export function tokenFor({ tokenEnv }: Settings, env: NodeJS.ProcessEnv): string | undefined {
  return tokenEnv ? env[tokenEnv] || randomBytes(24).toString("hex") : undefined;
}

export function wantsPort(settings: Settings): boolean {
  return TEXTS_WITH_PORT.some((key) => settings[key]?.match(PORT_PLACEHOLDER));
}

export function withPort(settings: Settings, port: number): Settings {
  const filled = TEXTS_WITH_PORT.map((key) => [key, settings[key]?.replace(PORT_PLACEHOLDER, `${port}`)]);
  return { ...settings, ...Object.fromEntries(filled) };
}

function isUrlOrAbsent(url: string | undefined): boolean {
  return url === undefined || isServiceUrl(url);
}
