import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { RequestError } from "@astra/contract";
import { errorCode, errorMessage } from "@astra/contract/internal";

const MOST_LINKS = 40;

/** A path from a file or a flag, made absolute. No shell has expanded its `~`. */
export function resolvePath(base: string, written: string): string {
  return path.resolve(
    base,
    written.replace(/^~(?=\/|$)/, () => os.homedir()),
  );
}

/** Where `file` is, or would be once created, with every link followed. */
export function realLocation(file: string, linksLeft = MOST_LINKS): string {
  try {
    return fs.realpathSync.native(file);
  } catch {
    if (path.dirname(file) === file) return file;
    const parent = realLocation(path.dirname(file), linksLeft);
    const here = path.join(parent, path.basename(file));
    const isDangling = linksLeft > 0 && entryAt(here)?.isSymbolicLink();
    return isDangling ? realLocation(path.resolve(parent, fs.readlinkSync(here)), linksLeft - 1) : here;
  }
}

/** What has this name, without following a link. */
export function entryAt(file: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(file, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function isFolder(file: string): boolean {
  try {
    return fs.statSync(file, { throwIfNoEntry: false })?.isDirectory() ?? false;
  } catch {
    return false;
  }
}

/** Whether `inner` is `outer` or lies below it. Both must be real locations. */
export function contains(outer: string, inner: string): boolean {
  return inner === outer || inner.startsWith(outer.endsWith(path.sep) ? outer : outer + path.sep);
}

/** The end of a sentence that starts with the path. */
export function whyUnreadable(error: unknown): string {
  const code = errorCode(error);
  if (code === "ENOENT" || code === "ENOTDIR") return "does not exist. Create it, or correct the path";
  if (code === "EACCES" || code === "EPERM") return "cannot be read: permission denied. Give yourself read access";
  if (code === "ELOOP") return "is a link that leads back to itself. Mend the link";
  return `cannot be read (${code ?? errorMessage(error)}). Check the path`;
}

/** The real location of something that must be there, and be of the given kind. */
export function existing(kind: "folder" | "file" | "anything", file: string, namedBy: () => string): string {
  let stats: fs.Stats;
  try {
    stats = fs.statSync(file);
    fs.accessSync(file, fs.constants.R_OK);
  } catch (error) {
    throw new RequestError(`${namedBy()}: ${file} ${whyUnreadable(error)}`);
  }
  if ((kind === "folder" && !stats.isDirectory()) || (kind === "file" && !stats.isFile())) {
    throw new RequestError(`${namedBy()}: ${file} is not a ${kind}. Name a ${kind}`);
  }
  return fs.realpathSync.native(file);
}

/** A folder's entries in an order that no locale changes. */
export function listFolder(dir: string): fs.Dirent[] {
  try {
    return fs.readdirSync(dir, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  } catch (error) {
    throw new RequestError(`${dir} ${whyUnreadable(error)}`);
  }
}

/** Refuses an output root that could never be created. */
export function checkOutputRoot(outputRoot: string, namedBy: () => string): void {
  let present = realLocation(outputRoot);
  while (!entryAt(present) && present !== path.dirname(present)) present = path.dirname(present);
  // Node never returns from making folders below /proc.
  if (!isFolder(present) || contains("/proc", present)) {
    throw new RequestError(`${namedBy()}: ${present} is not a folder that results can go in. Name another`);
  }
}
