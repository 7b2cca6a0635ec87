import type { CommandResult } from "@astra/contract";

export const SUBMIT_MARKER = "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT";

const MARKER_LINE = new RegExp(`(?:^|\\n)${SUBMIT_MARKER}\\r?(?:\\n|$)`);

/** What a command submitted, if it did. A command that only happens to print the marker, from a file say, does not. */
export function submissionOf(command: string, { exitCode, output, afterMarker }: CommandResult): string | undefined {
  if (exitCode !== 0 || !command.includes(SUBMIT_MARKER)) return undefined;
  if (afterMarker !== undefined) return afterMarker;
  // A simple `Shell` may not look for the marker itself.
  const line = MARKER_LINE.exec(output);
  return line ? output.slice(line.index + line[0].length) : undefined;
}
