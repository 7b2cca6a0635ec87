import type { RunFlags, TopFlags } from "../flags.js";

export async function runCommand(_task: string | undefined, _flags: RunFlags): Promise<number> {
  throw new Error("astra run is not built yet");
}

export async function resumeRunCommand(_flags: TopFlags): Promise<number> {
  throw new Error("astra run is not built yet");
}
