import fs from "node:fs";
import path from "node:path";
import { RequestError } from "@astra/contract";
import { errorCode } from "@astra/contract/internal";
import type { DraftSuite } from "./draft.js";
import { draftExercism } from "./exercism/suite.js";
import { draftHumanEval } from "./humaneval/suite.js";
import { publish } from "./publish.js";

export const IMPORT_KINDS = ["humaneval", "exercism"] as const;

const CONVERTERS: Record<(typeof IMPORT_KINDS)[number], (source: string) => DraftSuite> = {
  humaneval: draftHumanEval,
  exercism: draftExercism,
};

/** Where an import writes, and how to cancel it. */
export interface ImportOptions {
  /** The folder to write the projects in. It is made if need be. */
  out: string;
  /** Aborting rejects, and leaves nothing behind. */
  signal?: AbortSignal;
}

/** The projects that an import wrote. */
export interface Imported {
  dir: string;
  ids: string[];
  /** Scripts that the user may run once, to make grading faster. */
  prepareScripts: string[];
}

/** Writes a task set as ordinary projects. It runs nothing, needs no network, and overwrites nothing. */
export async function importTasks(kind: string, source: string, { out, signal }: ImportOptions): Promise<Imported> {
  const known = IMPORT_KINDS.find((name) => name === kind.toLowerCase());
  if (!known) throw new RequestError(`there is no import of kind "${kind}". Use ${IMPORT_KINDS.join(" or ")}`);
  if (!out) throw new RequestError("--out is missing. Name the folder to write the projects in");
  const dir = path.resolve(out);
  if (fs.existsSync(path.join(dir, ".astra/project.toml"))) {
    throw new RequestError(`--out: ${dir} is a project, and one project cannot hold others. Name another folder`);
  }
  const { files, ids, prepareScripts } = convert(known, path.resolve(source));
  await publish(dir, files, signal);
  return { dir, ids, prepareScripts: prepareScripts.map((script) => path.join(dir, script)) };
}

function convert(kind: keyof typeof CONVERTERS, source: string): DraftSuite {
  try {
    return CONVERTERS[kind](source);
  } catch (error) {
    const code = errorCode(error);
    if (code === undefined) throw error;
    const file = (error as NodeJS.ErrnoException).path ?? source;
    const fault = code === "ENOENT" ? "does not exist" : `cannot be read (${code})`;
    throw new RequestError(`${file} ${fault}. Check the path, and that your copy of the task set is whole`);
  }
}
