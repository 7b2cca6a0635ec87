// The template, the system prompt and the extension text, which shape the first messages.

import path from "node:path";
import { RequestError } from "@astra/contract";
import { TEMPLATE_VARIABLE } from "@astra/contract/internal";
import { isFolder } from "@astra/contract/internal/fs";
import { nearest, showValue } from "./explain.js";
import { existing, realLocation, resolvePath, sortedEntries } from "./paths.js";
import type { ProjectFile } from "./tables.js";
import { MIB, PROMPT_LIMIT_MIB, readTextFile } from "./text-file.js";
import type { TomlFile } from "./toml-file.js";
import type { Project } from "./types.js";

const VARIABLE_NAMES = ["task", "extensions"];

export function readTemplate({ dir, data, at }: TomlFile<ProjectFile>): Project["template"] {
  if (data.templates?.bench === undefined) return null;
  return readTemplateFile(resolvePath(dir, data.templates.bench), () => at("templates", "bench"));
}

export function readTemplateFile(file: string, namedBy: () => string): { file: string; text: string } {
  const text = readTextFile(file, { what: "a template", limitMib: PROMPT_LIMIT_MIB, namedBy });
  if (text.trim() === "") throw new RequestError(`${namedBy()}: ${file} is empty. Put {{task}} in it`);
  for (const { 1: inside = "", index } of text.matchAll(TEMPLATE_VARIABLE)) {
    const name = inside.trim();
    // Braces around anything but a name, as in JSON or JSX, are plain text.
    if (VARIABLE_NAMES.includes(name) || !/^[\p{L}_][\p{L}\p{N}_. |-]*$/u.test(name)) continue;
    const line = text.slice(0, index).split("\n").length;
    const close = nearest(name, VARIABLE_NAMES);
    const remedy = close ? `Did you mean {{${close}}}?` : "A template can use {{task}} and {{extensions}}";
    throw new RequestError(`${file}, line ${line}: unknown variable ${showValue(`{{${name}}}`)}. ${remedy}`);
  }
  checkTaskIsPlaced(file, text);
  return { file, text };
}

/** With another template language's spelling, every run would be graded on a task that it was never given. */
function checkTaskIsPlaced(file: string, text: string): void {
  const slip = /\{\{\s*task\s*\}\}/.test(text) ? null : /(\$\{*|\{+) *task\b *\}*/i.exec(text);
  if (!slip) return;
  const line = text.slice(0, slip.index).split("\n").length;
  throw new RequestError(`${file}, line ${line}: ${showValue(slip[0])} would not insert the task. Write {{task}}`);
}

export function readSystemPrompt(file: string, namedBy: () => string): string {
  const text = readTextFile(file, { what: "a system prompt", limitMib: PROMPT_LIMIT_MIB, namedBy }).trimEnd();
  if (text === "") throw new RequestError(`${namedBy()}: ${file} is empty. Write the system prompt in it`);
  const variable = /\{\{\s*(task|extensions)\s*\}\}/.exec(text)?.[0];
  if (variable) throw new RequestError(`${namedBy()}: ${file} holds ${variable}, which only a template fills in`);
  return text;
}

export function readExtensions({ dir, data, at }: TomlFile<ProjectFile>): string {
  const namedBy = (): string => at("extensions", "directories");
  const folders = (data.extensions?.directories ?? []).map((folder) => resolvePath(dir, folder));
  for (const folder of folders) existing("folder", folder, namedBy);
  const seen = new Set<string>();
  const files = folders.sort().flatMap((folder) => textFilesBelow(folder, seen));
  // Sorted by their relative paths, so that moving the project cannot change the order.
  const names = files.map((file) => path.relative(dir, file)).sort();
  const texts: string[] = [];
  let size = 0;
  for (const name of names) {
    const text = readTextFile(path.join(dir, name), { what: "extension text", limitMib: PROMPT_LIMIT_MIB, namedBy });
    size += Buffer.byteLength(text);
    if (size > PROMPT_LIMIT_MIB * MIB) {
      throw new RequestError(`${namedBy()} hold more than ${PROMPT_LIMIT_MIB} MiB of text, the limit. Remove some`);
    }
    if (text.trim() !== "") texts.push(text.trimEnd());
  }
  return texts.join("\n\n");
}

function textFilesBelow(folder: string, seen: Set<string>): string[] {
  const real = realLocation(folder);
  if (seen.has(real)) return [];
  seen.add(real);
  return sortedEntries(folder).flatMap(({ name }) => {
    const file = path.join(folder, name);
    // macOS leaves ._NAME beside each file on a foreign disk, and Emacs leaves .#NAME beside an open one.
    if (/^\.[_#]/.test(name)) return [];
    if (isFolder(file)) return textFilesBelow(file, seen);
    return /\.(md|txt)$/i.test(name) ? [file] : [];
  });
}
