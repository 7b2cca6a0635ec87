import net from "node:net";
import type { Loopback, LoopbackOptions } from "./backend.js";

/**
 * A network on which several shells and Astra can meet, such as a service, its verifier and the readiness probe.
 * For a sandbox without a network it is a private loopback; otherwise it is the machine's own.
 */
export async function openLoopback(options: LoopbackOptions): Promise<Loopback> {
  const own = await options.sandbox?.driver?.loopback(options);
  return own ?? { connect: (host, port) => net.connect(port, host), close: async (): Promise<void> => {} };
}
