import { once } from "node:events";
import net from "node:net";
import type { Loopback, LoopbackOptions } from "./backend.js";

const MACHINE: Loopback = {
  connect: (host, port) => net.connect(port, host),
  async listen(): Promise<net.Server> {
    const server = net.createServer().listen(0, "127.0.0.1");
    await once(server, "listening");
    return server;
  },
  close: async (): Promise<void> => {},
};

/**
 * A network on which several shells and Astra can meet, such as a service, its verifier and the readiness probe.
 * For a sandbox without a network it is a private loopback; otherwise it is the machine's own.
 */
export async function openLoopback(options: LoopbackOptions): Promise<Loopback> {
  return (await options.sandbox?.driver?.loopback(options)) ?? MACHINE;
}
