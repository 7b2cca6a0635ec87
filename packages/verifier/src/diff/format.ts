// Git's patch format. Every string here holds one byte in each character.
import { createHash } from "node:crypto";
import { promisify } from "node:util";
import { deflate } from "node:zlib";
import { systemPath } from "@astra/contract/internal/fs";

export interface Version {
  mode: string;
  bytes: Buffer;
}

/** The search for the shortest edit takes quadratic time. Past this much work, the whole file is replaced. */
const MAX_EDITED_LINES = 2000;
const MAX_SEARCH_STEPS = 50_000_000;
const NO_BYTES = Buffer.alloc(0);
const BASE85 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

export function modePatch(path: string, before: string, after: string): string {
  return `${heading(path)}old mode ${before}\nnew mode ${after}\n`;
}

/** A missing version makes it a new or a deleted file. */
export async function filePatch(path: string, before?: Version, after?: Version): Promise<string> {
  const [old, now] = [before?.bytes ?? NO_BYTES, after?.bytes ?? NO_BYTES];
  const sameMode = before?.mode === after?.mode ? ` ${after?.mode}` : "";
  const head = `${modeLines(path, before, after)}index ${blobId(before)}..${blobId(after)}${sameMode}\n`;
  if (old.includes(0) || now.includes(0)) return `${head}GIT binary patch\n${await literal(now)}${await literal(old)}`;
  if (old.length === 0 && now.length === 0) return head;
  const names = `--- ${before ? quote(`a/${path}`) : "/dev/null"}\n+++ ${after ? quote(`b/${path}`) : "/dev/null"}\n`;
  return head + names + (await hunks(old.toString("latin1"), now.toString("latin1")));
}

/** A path as git writes it: in C's quotes, unless it is plain ASCII without spaces. */
export function quote(path: string): string {
  if (!/[^!-~]|["\\]/.test(path)) return path;
  const octal = (byte: string): string => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`;
  const bytes = Buffer.from(systemPath(path)).toString("latin1");
  return `"${bytes.replace(/["\\]/g, "\\$&").replace(/[^ -~]/g, octal)}"`;
}

function heading(path: string): string {
  return `diff --git ${quote(`a/${path}`)} ${quote(`b/${path}`)}\n`;
}

function modeLines(path: string, before?: Version, after?: Version): string {
  if (!before) return `${heading(path)}new file mode ${after?.mode}\n`;
  if (!after) return `${heading(path)}deleted file mode ${before.mode}\n`;
  return before.mode === after.mode ? heading(path) : modePatch(path, before.mode, after.mode);
}

function blobId(version?: Version): string {
  if (!version) return "0".repeat(40);
  return createHash("sha1").update(`blob ${version.bytes.length}\0`).update(version.bytes).digest("hex");
}

async function hunks(before: string, after: string): Promise<string> {
  const [old, now] = [linesOf(before), linesOf(after)];
  if (old.length > 0 && now.length > 0) {
    const { structuredPatch } = await import("diff");
    const maxEditLength = Math.min(MAX_EDITED_LINES, Math.ceil(MAX_SEARCH_STEPS / (old.length + now.length)));
    const patch = structuredPatch("", "", before, after, "", "", { context: 3, maxEditLength });
    const text = patch?.hunks.map(
      (hunk) => `${range(hunk.oldStart, hunk.oldLines, hunk.newStart, hunk.newLines)}${hunk.lines.join("\n")}\n`,
    );
    if (text) return text.join("");
  }
  return range(1, old.length, 1, now.length) + marked("-", old) + marked("+", now);
}

function range(oldStart: number, oldLines: number, newStart: number, newLines: number): string {
  // An empty range is named after the line before it.
  const span = (start: number, lines: number): string => `${lines === 0 ? start - 1 : start},${lines}`;
  return `@@ -${span(oldStart, oldLines)} +${span(newStart, newLines)} @@\n`;
}

function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

function marked(sign: string, lines: string[]): string {
  return lines.map((line) => sign + (line.endsWith("\n") ? line : `${line}\n\\ No newline at end of file\n`)).join("");
}

/** Deflated, then in lines of up to 52 bytes: a letter for the count, and five digits in base 85 for every four. */
async function literal(bytes: Buffer): Promise<string> {
  const packed = await promisify(deflate)(bytes);
  const padded = Buffer.concat([packed, Buffer.alloc(3)]);
  const lines = [`literal ${bytes.length}`];
  for (let start = 0; start < packed.length; start += 52) {
    const count = Math.min(52, packed.length - start);
    const codes = [count <= 26 ? 64 + count : 70 + count];
    for (let at = start; at < start + count; at += 4) {
      const word = padded.readUInt32BE(at);
      for (let unit = 85 ** 4; unit >= 1; unit /= 85) codes.push(BASE85.charCodeAt(Math.floor(word / unit) % 85));
    }
    lines.push(String.fromCharCode(...codes));
  }
  return `${lines.join("\n")}\n\n`;
}
