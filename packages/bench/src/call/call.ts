import { setMaxListeners } from "node:events";
import { astraHome } from "@astra/contract/fs";
import { createGateway, type Gateway, gatewaySecrets, hasGateway, readConfig, resolveAccess } from "@astra/gateway";
import type { Ledger } from "@astra/ledger";
import { resolveSandbox, type Sandbox } from "@astra/shell-env";
import { checkVerification } from "@astra/verifier";
import type { Plan, Task } from "../plan/types.js";
import { Admission } from "./admission.js";
import { type CommandEnvironment, commandEnvironment } from "./environment.js";
import type { BenchEvent } from "./events.js";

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
    ledger.close();
    await call.gateway?.client.close();
  }
}

async function prepareCall(plan: Plan, ledger: Ledger, needs: Needs, options: CallOptions): Promise<Call> {
  const { env, onEvent: emit = () => {} } = options;
  const signal = AbortSignal.any(options.signal ? [options.signal] : []);
  setMaxListeners(0, signal);
  const config = readConfig(env);
  const sources = { flagUrl: options.baseUrl, savedUrl: plan.savedUrl, env, config };
  const usesGateway = needs.gateway === "required" || (needs.gateway === "if_set" && hasGateway(sources));
  const access = usesGateway ? resolveAccess(sources) : null;
  const tokenNames = new Set(plan.cells.flatMap(({ task }) => task.project.verification?.tokenEnv ?? []));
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
    return sandbox;
  };
  const warnings: string[] = [];
  for (const task of needs.tasks) {
    const { verification } = task.project;
    if (verification) warnings.push(...checkVerification(verification, env));
    const { warning } = await sandboxOf(task);
    if (warning) warnings.push(warning);
  }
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
    commands: commandEnvironment(env, keys, [...tokenNames]),
    admission: new Admission(ledger, plan.budgetUsd),
    sandboxOf,
    emit,
    warn,
  };
}
