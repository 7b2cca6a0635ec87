// Loaded on the first request: undici takes longer to load than all the rest of this package.
import { Agent, type Dispatcher, EnvHttpProxyAgent } from "undici";
import type { Proxies } from "./proxies.js";

export function createDispatcher(proxies: Proxies | null): Dispatcher {
  // The transport keeps its own clock, which may run past undici's 300 s.
  const options = { headersTimeout: 0, bodyTimeout: 0, connectTimeout: 30_000 };
  return proxies ? new EnvHttpProxyAgent({ ...options, ...proxies }) : new Agent(options);
}
