import { setMaxListeners } from "node:events";
import { astraHome } from "@astra/contract/internal/fs";
import { createGateway, type Gateway, readConfig, resolveAccess } from "@astra/gateway";
import { gatewaySecrets, hasGateway } from "@astra/gateway/internal";
import type { Ledger } from "@astra/ledger";
import { resolveSandbox, type Sandbox } from "@astra/shell-env";
import { checkVerification } from "@astra/verifier/internal";
import type { Plan, Task } from "../plan/types.js";
import { Admission } from "./admission.js";
import { type CommandEnvironment, commandEnvironment } from "./environment.js";
import type { BenchEvent } from "./events.js";

/** What every function that runs cells takes. */
export interface CallOptions {
  /** The caller's environment: for the gateway's settings, Astra's home, and what commands inherit. */
  env: NodeJS.ProcessEnv;
  /** Aborting ends every child, saves, and resolves with the cells `interrupted`. */
  signal?: AbortSignal;
  /** Beats every other source of the gateway's URL. */
  baseUrl?: string;
  onEvent?: (event: BenchEvent) => void;
}

/** What the cells of one call share. */
export interface Call {
  plan: Plan;
  ledger: Ledger;
  signal: AbortSignal;
  /** As the caller had it, secrets included. */
  env: NodeJS.ProcessEnv;
  home: string;
  /** Whether runs are listed in Astra's home. */
  indexesSessions: boolean;
  /** Null when no cell is to call a model. `url` is safe to store. */
  gateway: { client: Gateway; url: string; apiKey: string | null } | null;
  /** For agents and the candidate's own code. */
  commands: CommandEnvironment;
  admission: Admission;
  sandboxOf(task: Task): Promise<Sandbox>;
  emit(event: BenchEvent): void;
  /** Emits each message once. */
  warn(message: string): void;
}

/** What the work at hand will use. */
export interface Needs {
  tasks: Iterable<Task>;
  gateway: "required" | "if_set" | "none";
  /** The variables to keep from commands, where the plan does not list every task of the call. */
  tokenNames?: readonly string[];
}

/** Checks all that the machine and the caller must provide, and so throws `RequestError` before anything is written. */
export async function withCall<T>(
  plan: Plan,
  ledger: Ledger,
  needs: Needs,
  options: CallOptions,
  use: (call: Call) => Promise<T>,
): Promise<T> {
  const call = await prepareCall(plan, ledger, needs, options);
  try {
    return await use(call);
  } finally {
    await closeCall(call);
  }
}

export async function closeCall({ ledger, gateway }: Call): Promise<void> {
  ledger.close();
  await gateway?.client.close();
}

export function tokenNamesOf({ cells }: Plan): string[] {
  return [...new Set(cells.flatMap(({ task }) => task.project.verification?.tokenEnv ?? []))];
}

/** Throws `RequestError` if the task cannot be run on this machine, and returns what to warn of. */
export async function checkTask({ env, sandboxOf }: Pick<Call, "env" | "sandboxOf">, task: Task): Promise<string[]> {
  const { verification } = task.project;
  const warnings = verification ? checkVerification(verification, env) : [];
  const { warning } = await sandboxOf(task);
  return warning ? [...warnings, warning] : [...warnings];
}

export async function prepareCall(plan: Plan, ledger: Ledger, needs: Needs, options: CallOptions): Promise<Call> {
  const { env, onEvent: emit = () => {} } = options;
  const signal = AbortSignal.any(options.signal ? [options.signal] : []);
  setMaxListeners(0, signal);
  const config = readConfig(env);
  const sources = { flagUrl: options.baseUrl, savedUrl: plan.savedUrl, env, config };
  const usesGateway = needs.gateway === "required" || (needs.gateway === "if_set" && hasGateway(sources));
  const access = usesGateway ? resolveAccess(sources) : null;
  const keys = gatewaySecrets(sources);

  const warned = new Set<string>();
  const warn = (message: string): void => {
    if (!warned.has(message)) emit({ type: "warning", message });
    warned.add(message);
  };
  const sandboxes = new Map<string, Promise<Sandbox>>();
  const sandboxOf = ({ settings }: Task): Promise<Sandbox> => {
    const key = JSON.stringify(settings.sandbox);
    const sandbox = sandboxes.get(key) ?? resolveSandbox(settings.sandbox, { env, signal });
    sandboxes.set(key, sandbox);
    // A worker asks again later, when it may have been mended.
    sandbox.catch(() => sandboxes.delete(key));
    return sandbox;
  };
  const warnings: string[] = [];
  for (const task of needs.tasks) warnings.push(...(await checkTask({ env, sandboxOf }, task)));
  warnings.forEach(warn);

  return {
    plan,
    ledger,
    signal,
    env,
    home: astraHome(env),
    indexesSessions: true,
    gateway: access && {
      client: createGateway({ ...access, prices: config.prices, env }),
      url: access.storableUrl,
      apiKey: access.apiKey,
    },
    commands: commandEnvironment(env, keys, needs.tokenNames ?? tokenNamesOf(plan)),
    admission: new Admission(ledger, plan.budgetUsd),
    sandboxOf,
    emit,
    warn,
  };
}
