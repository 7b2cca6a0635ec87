import fs from "node:fs";
import { RequestError } from "@astra/contract";
import { errorCode, errorMessage } from "@astra/contract/internal";

const MAX_BYTES = 1024 * 1024;

/** The object in a JSON file that a person edits. A missing or empty file is an empty object. */
export function readJsonObject(file: string): Record<string, unknown> {
  const text = decode(readBytes(file));
  if (text.trim() === "") return {};
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    // The parser's own message quotes the file, which may hold a key.
    const remedy = "Look there for a missing or stray comma, quote or bracket; JSON allows no comments";
    throw new RequestError(`${file}, line ${lineOfFault(text)}: this is not valid JSON. ${remedy}.`);
  }
  if (typeof json === "object" && json !== null && !Array.isArray(json)) return { ...json };
  throw new RequestError(`${file} must hold one JSON object, such as { "baseUrl": "https://HOST/v1" }.`);
}

function readBytes(file: string): Buffer {
  try {
    const stats = fs.statSync(file);
    if (stats.isFile() && stats.size <= MAX_BYTES) return fs.readFileSync(file);
  } catch (error) {
    if (errorCode(error) === "ENOENT") return Buffer.alloc(0);
    throw new RequestError(`Cannot read ${file} (${errorMessage(error)}). Fix that, or set ASTRA_HOME elsewhere.`);
  }
  throw new RequestError(`${file} must be a file of at most 1 MiB. Replace or remove it.`);
}

function decode(bytes: Buffer): string {
  const [first, second] = bytes;
  if ((first === 0xff && second === 0xfe) || second === 0) return new TextDecoder("utf-16le").decode(bytes);
  if ((first === 0xfe && second === 0xff) || first === 0) return new TextDecoder("utf-16be").decode(bytes);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return new TextDecoder("windows-1252").decode(bytes);
  }
}

/** `JSON.parse` does not always give a position, so this finds the shortest run of lines that is already wrong. */
function lineOfFault(text: string): number {
  const lines = text.trimEnd().split(/\r\n|\r|\n/);
  let [low, high] = [1, lines.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (couldGoOn(`${lines.slice(0, middle).join("\n")}\n`)) low = middle + 1;
    else high = middle;
  }
  return low;
}

function couldGoOn(start: string): boolean {
  try {
    JSON.parse(start);
    return true;
  } catch (error) {
    const message = errorMessage(error);
    return message.startsWith("Unexpected end") || Number(/at position (\d+)/.exec(message)?.[1]) >= start.length;
  }
}
