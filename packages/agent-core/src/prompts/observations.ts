// What the model is told after each of its replies.
import type { CommandResult } from "@astra/contract";
import type { FormatErrorCode, ParsedReply } from "../parser/parse-reply.js";
import { SUBMIT_MARKER } from "./submission.js";

const INTERRUPTED =
  "The command was interrupted and has not been run again. It may have done all, some or none of its work, " +
  "so check before you repeat it.";

const CUT_OFF =
  "Your reply was cut off (truncated) by the token cap, the limit on the length of one reply. " +
  "Think and write less at a time, and build a long file in several steps.";

/** The end of a command whose run died around it. */
export const CRASHED_COMMAND = {
  type: "command_finished",
  ending: "interrupted",
  exitCode: null,
  observation: `${INTERRUPTED} Its output was lost, and background processes have ended.`,
} as const;

export function describeResult({ ending, exitCode, output }: CommandResult, timeoutSeconds: number): string {
  const status = {
    exited: `Exit code: ${exitCode}`,
    aborted: INTERRUPTED,
    timed_out:
      `The command timed out after ${timeoutSeconds} s and was killed. ` +
      "Do less at once, or run it in the background with its output sent to a file.",
  }[ending];
  if (output === "") return `${status}\n(no output)`;
  return `${status}\n<output>\n${output}${output.endsWith("\n") ? "" : "\n"}</output>`;
}

/** What the model must know of a reply that ran only in part. */
export function describeLoss({ unclosed }: ParsedReply, truncated: boolean): string[] {
  if (truncated) return [unclosed ? `${CUT_OFF} The unfinished block did not run.` : CUT_OFF];
  if (!unclosed) return [];
  const { awaitedDelimiter } = unclosed;
  return [
    awaitedDelimiter === undefined
      ? "A block was never closed, so it did not run. End each block with its fence on a line of its own."
      : `A block did not run because its here-document never ended: ${awaitedDelimiter} must stand alone on a line, ` +
        "with no spaces around it, before the closing fence.",
  ];
}

const PROBLEMS: Record<FormatErrorCode, string> = {
  NO_COMMAND: "your reply had no complete shell block",
  MULTI_COMMAND: "your reply had more than one shell block",
  EMPTY_COMMAND: "your shell block was empty",
};

export function describeFormatError(code: FormatErrorCode, losses: readonly string[], isChat: boolean): string {
  return [
    `Format error (${code}): ${PROBLEMS[code]}, so nothing ran.`,
    ...losses,
    "Reply with exactly one block, like this:\n\n```bash\nyour command\n```",
    isChat
      ? "To answer the user instead, reply with no shell block."
      : `If the task is done, make the command \`echo ${SUBMIT_MARKER}\`.`,
  ].join("\n\n");
}

export function describeDecline(reason: string | undefined): string {
  const declined = "The user declined this command, so it did not run.";
  return reason ? `${declined} Their reason: ${reason}` : `${declined} Do not try it again in another form.`;
}

export const STOPPED = "(I stopped you here, before you had finished.)";
export const OVERTAKEN = "This command did not run: the user stopped you before it could.";

export function describeUserCommand(command: string, result: CommandResult): string {
  return `I ran this myself:\n<command>\n${command}\n</command>\n${describeResult(result, 0)}`;
}

export function describeEdit(command: string): string {
  return `The user edited your command. This ran in its place:\n<command>\n${command}\n</command>`;
}
