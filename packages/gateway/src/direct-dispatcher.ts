// Loaded on the first request. It takes only `Agent` from undici, which lets a bundler leave out the rest.
import { Agent, type Dispatcher } from "undici";

export function createDirectDispatcher(options: Agent.Options): Dispatcher {
  return new Agent(options);
}
