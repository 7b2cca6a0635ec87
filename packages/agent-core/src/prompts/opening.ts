import { type ActionKind, type Limits, RequestError } from "@astra/contract";
import { checkOption, mustBe, optionOrFlag, TEMPLATE_VARIABLE } from "@astra/contract/internal";
import { ACTION_FORMATS } from "../actions/format.js";
import { OPENING_OPTIONS } from "../option-rules.js";
import type { OpeningMessage } from "../session/session.js";
import type { Mode } from "../session/state.js";
import { systemMessage } from "./system.js";

/** What the first messages are made from. */
export interface OpeningOptions {
  mode: Mode;
  /** Unused in a chat, whose user speaks first. */
  task: string;
  /** Replaces the first user message. It may use `{{task}}` and `{{extensions}}`. */
  template?: string | null;
  /** Appended where the template does not place it. A chat has it in the system message. */
  extensions?: string | null;
  limits: Limits;
  /** The default is `text`. A gateway's `Model` has the kind that suits it as its `actions`. */
  actions?: ActionKind;
  /** Replaces the advice in the system message. The rules for commands and for submitting still follow it. */
  system?: string | null;
  /** Teaches `str_replace`. Set it for a shell from `@astra/shell-env`, which has that command. */
  hasStrReplace?: boolean;
}

const DEFAULT_TEMPLATE = "Do this task in the working folder, then submit.\n\n<task>\n{{task}}\n</task>";

/** The system message and the first user message. Throws `RequestError` for a template with an unknown variable. */
export function openingMessages(options: OpeningOptions): OpeningMessage[] {
  checkOption("options", options, OPENING_OPTIONS);
  const { mode, task, template, extensions, limits, actions = "text" } = options;
  if (mode !== "chat") checkOption("task", task, mustBe.text);
  const system = systemMessage(mode, limits, ACTION_FORMATS[actions], options);
  if (mode === "chat") return [{ ...system, content: withExtensions(system.content, extensions ?? "") }];
  return [system, { role: "user", content: render(template ?? DEFAULT_TEMPLATE, task, extensions ?? "") }];
}

/** One pass over the template alone, so inserted text is never expanded again. */
function render(template: string, task: string, extensions: string): string {
  let placedExtensions = false;
  const text = template.replace(TEMPLATE_VARIABLE, (variable, inside: string) => {
    const name = inside.trim();
    placedExtensions ||= name === "extensions";
    if (name === "task") return task;
    if (name === "extensions") return extensions;
    // Braces around anything but a name, as in JSON or JSX, are plain text.
    if (!/^[\p{L}_][\p{L}\p{N}_. |-]*$/u.test(name)) return variable;
    throw new RequestError(
      `${optionOrFlag("template", "the template of [templates] bench")} has an unknown variable ${variable}: use {{task}} or {{extensions}}`,
    );
  });
  return placedExtensions ? text : withExtensions(text, extensions);
}

function withExtensions(text: string, extensions: string): string {
  return /\S/.test(extensions) ? `${text}\n\n${extensions}` : text;
}
