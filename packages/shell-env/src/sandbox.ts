import { RequestError, type SandboxSettings } from "@astra/contract";

/** A sandbox that is known to start on this machine. */
export interface Sandbox {
  kind: "none" | "bubblewrap" | "container";
  /** Whether commands can reach the network. Always true for `none`. */
  network: boolean;
  container: { image: string; memory: string | null; cpus: number | null } | null;
  /** What the user should be told, once. */
  warning: string | null;
}

/** Picks the sandbox for these settings. Throws a `RequestError` if one that was asked for by name cannot start. */
export async function resolveSandbox(
  settings: SandboxSettings,
  _context: { env: NodeJS.ProcessEnv; signal?: AbortSignal },
): Promise<Sandbox> {
  if (settings.kind !== "auto" && settings.kind !== "none") {
    throw new RequestError(`The ${settings.kind} sandbox is not available. Use --sandbox none.`);
  }
  return { kind: "none", network: true, container: null, warning: null };
}
