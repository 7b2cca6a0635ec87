import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { now } from "./numbers.mjs";

const TIME_LIMIT_MS = 20 * 60_000;

/** No setting, key, proxy or shell profile of the user's reaches a contestant. */
function environmentIn(dir) {
  const [HOME, TMPDIR] = ["home", "tmp"].map((name) => path.join(dir, name));
  for (const folder of [HOME, TMPDIR]) fs.mkdirSync(folder, { recursive: true });
  return { PATH: process.env.PATH, LANG: "C.UTF-8", HOME, TMPDIR };
}

/** Starts a program in `dir`. `done` gives its seconds from start to exit, or rejects with the end of its output. */
export function launch({ command: [program, ...args], env }, dir) {
  const logFile = path.join(dir, "output.log");
  const log = fs.openSync(logFile, "w");
  const options = { cwd: dir, env: { ...environmentIn(dir), ...env }, stdio: ["ignore", log, log] };
  const startedAt = now();
  const child = spawn(program, args, options);
  fs.closeSync(log);
  const limit = setTimeout(() => child.kill("SIGKILL"), TIME_LIMIT_MS);
  const stop = () => child.kill();
  process.prependListener("exit", stop);
  const done = once(child, "exit")
    .then(([code, signal]) => {
      if (code === 0) return now() - startedAt;
      throw new Error(
        `it ended with ${signal ?? `exit code ${code}`}:\n${fs.readFileSync(logFile, "utf8").slice(-2000)}`,
      );
    })
    .finally(() => {
      clearTimeout(limit);
      process.off("exit", stop);
    });
  return { pid: child.pid, startedAt, done };
}
