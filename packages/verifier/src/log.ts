import type { CommandResult } from "@astra/contract";

/** For each command. The shell keeps the head and the tail. */
export const MAX_OUTPUT_CHARS = 256 * 1024;

/** The text of `verifier.log`: each command's output under a heading, among Astra's own notes. */
export class Log {
  text = "";

  note(text: string): void {
    this.text += `[astra] ${text}\n`;
  }

  command(role: string, command: string, result: CommandResult): void {
    this.note(`${role}: ${command}`);
    this.text += result.output === "" || result.output.endsWith("\n") ? result.output : `${result.output}\n`;
    this.note(`${role} ${describeEnding(result)}`);
  }
}

export function describeEnding({ ending, exitCode }: CommandResult): string {
  if (ending === "exited") return `exited with code ${exitCode}`;
  return ending === "timed_out" ? "timed out" : "was stopped";
}

/** The end of a command's output, to finish a sentence with, since that is where most programs say what went wrong. */
export function lastWords({ output }: CommandResult): string {
  const words = output.slice(-2000).trim().split("\n").slice(-3).join("\n").slice(-400);
  return words === "" ? "." : `. Its output ends: ${words}`;
}
