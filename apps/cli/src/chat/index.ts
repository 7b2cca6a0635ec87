import type { TopFlags } from "../flags.js";

export async function chat(_flags: TopFlags): Promise<number> {
  throw new Error("the assistant is not built yet");
}
