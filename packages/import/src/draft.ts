export type Content = string | { bytes: Uint8Array; executable: boolean };

/** Files that are yet to be written, by their relative paths. */
export type Draft = Record<string, Content>;

/** A task set, converted. */
export interface DraftSuite {
  files: Draft;
  ids: string[];
  /** Scripts that fetch and build tools once, rather than at each grading. */
  prepareScripts: string[];
}

export function under(folder: string, files: Draft): Draft {
  return Object.fromEntries(Object.entries(files).map(([name, content]) => [`${folder}/${name}`, content]));
}

/** A name that is safe as an id, as a folder on any file system, and inside quotes. */
export function slugOf(name: string): string {
  return name
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, 100)
    .replace(/^-|-$/g, "");
}
