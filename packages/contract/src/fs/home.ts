import os from "node:os";
import path from "node:path";

/** The folder that holds `config.json` and `sessions/`. */
export function astraHome(env: NodeJS.ProcessEnv): string {
  return path.resolve(env.ASTRA_HOME || path.join(env.HOME || os.homedir(), ".astra"));
}
