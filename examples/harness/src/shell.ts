import { spawn } from "node:child_process";
import { once } from "node:events";
import type { CommandResult, Shell } from "@astra/contract";

/** The least that a `Shell` must do. Yours might send the command to a virtual machine instead. */
export function plainShell(cwd: string): Shell {
  return {
    async run(command, { timeoutSeconds, maxOutputChars, signal }): Promise<CommandResult> {
      const child = spawn("bash", ["-c", command], { cwd, detached: true, stdio: ["ignore", "pipe", "pipe"] });
      let output = "";
      for (const stream of [child.stdout, child.stderr]) {
        stream.setEncoding("utf8").on("data", (text: string) => {
          output = (output + text).slice(-maxOutputChars);
        });
      }

      let ending: CommandResult["ending"] = "exited";
      const stop = (why: CommandResult["ending"]): void => {
        ending = why;
        try {
          if (child.pid) process.kill(-child.pid, "SIGKILL");
        } catch {
          // Its process group had just ended.
        }
      };
      const abort = (): void => stop("aborted");
      const timer = timeoutSeconds > 0 ? setTimeout(stop, timeoutSeconds * 1000, "timed_out") : undefined;
      signal?.addEventListener("abort", abort);
      try {
        const [exitCode] = await once(child, "close");
        return { ending, exitCode: ending === "exited" ? (exitCode ?? 1) : null, output };
      } finally {
        clearTimeout(timer);
        signal?.removeEventListener("abort", abort);
      }
    },
  };
}
