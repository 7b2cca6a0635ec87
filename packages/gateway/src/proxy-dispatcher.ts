// Loaded on the first request through a proxy: undici takes longer to load than all the rest of this package.
import { type Dispatcher, EnvHttpProxyAgent } from "undici";

export function createProxyDispatcher(options: EnvHttpProxyAgent.Options): Dispatcher {
  return new EnvHttpProxyAgent(options);
}
