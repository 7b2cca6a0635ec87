import type { CommandResult, Ending, ModelReply } from "@astra/contract";
import { errorMessage } from "@astra/contract/internal";
import { parseReply } from "../parser/parse-reply.js";
import {
  describeDecline,
  describeEdit,
  describeFormatError,
  describeLoss,
  describeResult,
} from "../prompts/observations.js";
import { SUBMIT_MARKER, submissionOf } from "../prompts/submission.js";
import type { Approval } from "./options.js";
import { reasonToStop, SIGNALLED } from "./stops.js";
import type { Stretch } from "./stretch.js";

/** Does what a journalled reply asks for. Every path syncs the reply once; null goes on with the run. */
export async function act(run: Stretch, reply: ModelReply): Promise<Ending | null> {
  const isChat = run.session.state.header?.mode === "chat";
  const parsed = parseReply(reply.text, { exactlyOne: isChat });
  const notes = describeLoss(parsed, reply.truncated);
  if (parsed.kind === "format_error") {
    const { code, unclosed } = parsed;
    if (isChat && code === "NO_COMMAND" && !unclosed) return { exitStatus: "Submitted", submission: reply.text };
    run.record({ type: "format_error", code, observation: describeFormatError(code, notes, isChat) });
    await run.session.sync();
    return null;
  }
  const approval = await askApproval(run, parsed.command);
  if (approval.kind === "decline") {
    run.record({ type: "command_declined", command: parsed.command, observation: describeDecline(approval.reason) });
    await run.session.sync();
    return null;
  }
  const { command = parsed.command } = approval;
  return execute(run, command, command === parsed.command ? notes : [describeEdit(command), ...notes]);
}

async function askApproval({ options, session, signal }: Stretch, command: string): Promise<Approval> {
  if (!options.approve) return { kind: "run" };
  session.clock.pause();
  try {
    return await options.approve(command, signal);
  } finally {
    session.clock.run();
  }
}

async function execute(run: Stretch, command: string, notes: readonly string[]): Promise<Ending | null> {
  // The start is on disk before the command can do anything, so not even a power cut runs it twice.
  run.record({ type: "command_started", command });
  await run.session.sync();
  if (run.signal.aborted) {
    run.record({ type: "withdrawn" });
    return reasonToStop(run);
  }
  run.session.guard();
  let result: CommandResult;
  try {
    result = await runInShell(run, command);
  } catch (error) {
    if (run.options.signal?.aborted) return SIGNALLED;
    return { exitStatus: "Error", error: `the shell failed: ${errorMessage(error)}` };
  }
  const submission = submissionOf(command, result);
  run.record({
    type: "command_finished",
    ending: result.ending === "aborted" ? "interrupted" : result.ending,
    exitCode: result.exitCode,
    observation: [...notes, describeResult(result, run.options.limits.commandTimeoutSeconds)].join("\n\n"),
    submission,
  });
  // A last step that a signal cut short is no outcome that the agent reached.
  return result.ending === "aborted" && run.options.signal?.aborted ? SIGNALLED : null;
}

function runInShell(run: Stretch, command: string): Promise<CommandResult> {
  const { shell, limits } = run.options;
  return shell.run(command, {
    timeoutSeconds: limits.commandTimeoutSeconds,
    maxOutputChars: limits.maxOutputChars,
    marker: command.includes(SUBMIT_MARKER) ? SUBMIT_MARKER : undefined,
    signal: run.signal,
  });
}
