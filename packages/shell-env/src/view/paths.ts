import fs from "node:fs";
import path from "node:path";

export interface Link {
  path: string;
  target: string;
  /** Where it leads in the end. */
  real: string;
}

const MAX_LINKS = 40;

export function isWithin(file: string, folder: string): boolean {
  return file.startsWith(folder) && (file.length === folder.length || folder === "/" || file[folder.length] === "/");
}

/** Undefined if nothing is there, or if the user cannot get at it. */
export function realPath(file: string): string | undefined {
  return orNothing(() => (fs.existsSync(file) ? fs.realpathSync.native(file) : undefined));
}

export function readText(file: string): string | undefined {
  return orNothing(() => (statOf(file)?.isFile() ? fs.readFileSync(file, "utf8") : undefined));
}

export function statOf(file: string): fs.Stats | undefined {
  return orNothing(() => fs.statSync(file, { throwIfNoEntry: false }));
}

export function entriesOf(folder: string): fs.Dirent[] {
  return orNothing(() => fs.readdirSync(folder, { withFileTypes: true })) ?? [];
}

/** Where a path really is, if anywhere, and the links that lead there. */
export interface Place {
  real: string | undefined;
  links: Link[];
}

export function placeOf(file: string): Place {
  const real = realPath(file);
  return { real, links: real === undefined || real === file ? [] : linksOnTheWay(file) };
}

/** `placeOf`, with answers up to `maxAgeMs` old. */
export function recentPlaces(maxAgeMs: number): (file: string) => Place {
  const known = new Map<string, Place & { at: number }>();
  return (file) => {
    const [place, now] = [known.get(file), performance.now()];
    if (place && now - place.at < maxAgeMs) return place;
    const fresh = { ...placeOf(file), at: now };
    known.set(file, fresh);
    return fresh;
  };
}

/** The links that lie between a path and its real place. A sandbox needs them for the path to work as written. */
function linksOnTheWay(file: string): Link[] {
  const links: Link[] = [];
  const parts = path.resolve(file).split("/");
  let reached = "/";
  for (let part = parts.shift(); part !== undefined && links.length < MAX_LINKS; part = parts.shift()) {
    const next = path.join(reached, part);
    const target = orNothing(() => (fs.lstatSync(next).isSymbolicLink() ? fs.readlinkSync(next) : undefined));
    if (target === undefined) {
      reached = next;
      continue;
    }
    links.push({ path: next, target, real: realPath(next) ?? next });
    parts.unshift(...target.split("/"));
    if (path.isAbsolute(target)) reached = "/";
  }
  return links;
}

/** The path and each folder above it, nearest first. */
export function selfAndAncestors(file: string): string[] {
  const parent = path.dirname(file);
  return parent === file ? [file] : [file, ...selfAndAncestors(parent)];
}

function orNothing<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}
