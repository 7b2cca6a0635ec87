import { StringDecoder } from "node:string_decoder";
import type { CommandOptions, CommandResult } from "@astra/contract";
import { BoundedText } from "./bounded-text.js";
import { maskStream } from "./mask.js";

export interface Capture {
  write(chunk: Buffer): void;
  finish(): Pick<CommandResult, "output" | "afterMarker">;
}

/** Turns a command's bytes into its result's text: masked first, so that no cut can leave half a secret. */
export function captureOutput(
  { maxOutputChars, marker, onOutput }: Pick<CommandOptions, "maxOutputChars" | "marker" | "onOutput">,
  secrets: readonly string[],
): Capture {
  const decoder = new StringDecoder("utf8");
  const output = new BoundedText(maxOutputChars);
  const findMarker = marker === undefined ? undefined : markerFinder(marker);
  let afterMarker: BoundedText | undefined;

  const add = (text: string): void => {
    output.add(text);
    const rest = afterMarker ? text : findMarker?.(text);
    if (rest === undefined) return;
    afterMarker ??= new BoundedText(maxOutputChars);
    afterMarker.add(rest);
  };
  const masked = maskStream(secrets, (data) => {
    add(decoder.write(data));
    onOutput?.(data);
  });
  return {
    write: masked.write,
    finish(): ReturnType<Capture["finish"]> {
      masked.end();
      add(decoder.end());
      // The marker may be the last line, with no line end of its own.
      const after = afterMarker?.toString() ?? findMarker?.("\n");
      return { output: output.toString(), ...(after === undefined ? {} : { afterMarker: after }) };
    },
  };
}

/** Blanks around the marker are forgiven, up to a bound that keeps an endless line out of memory. */
const MAX_PADDING = 64;

/** Takes text piece by piece, and returns the rest of the piece in which the marker's line ends. */
function markerFinder(marker: string): (text: string) => string | undefined {
  const padding = `[ \\t\\r]{0,${MAX_PADDING}}`;
  const line = new RegExp(`\\n${padding}${marker.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}${padding}\\n`);
  let recent = "\n";
  return (text) => {
    const window = recent + text;
    recent = window.slice(-(marker.length + 2 * MAX_PADDING + 1));
    const match = window.includes(marker) ? line.exec(window) : null;
    return match ? window.slice(match.index + match[0].length) : undefined;
  };
}
