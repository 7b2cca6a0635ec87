import { StringDecoder } from "node:string_decoder";
import { stripVTControlCharacters } from "node:util";
import { plural } from "../../terminal/numbers.js";
import { printable } from "../../terminal/text.js";
import { colors, type Screen } from "./screen.js";

const TAIL_LINES = 8;
const LONGEST_LINE = 500;

/** Shows a command's first lines as they come, and its last ones when it ends. Memory stays flat. */
export class OutputView {
  readonly #screen: Screen;
  readonly #headLines: number;
  readonly #decoder = new StringDecoder("utf8");
  #partial = "";
  #tail: string[] = [];
  #count = 0;

  constructor(screen: Screen, headLines: number) {
    this.#screen = screen;
    this.#headLines = headLines;
    screen.waitFor(() => (this.#count > headLines ? `running, ${plural(this.#count, "line")}` : "running"));
  }

  push(chunk: Uint8Array): void {
    const lines = (this.#partial + this.#decoder.write(chunk)).split("\n");
    this.#partial = (lines.pop() ?? "").slice(0, LONGEST_LINE + 1);
    this.#add(lines);
  }

  end(): void {
    const last = this.#partial + this.#decoder.end();
    if (last !== "") this.#add([last]);
    this.#screen.stopWaiting();
    const hidden = this.#count - this.#headLines - this.#tail.length;
    if (hidden > 0) this.#screen.note(`  … ${plural(hidden, "line")} not shown`);
    this.#show(this.#tail);
  }

  #add(lines: string[]): void {
    const room = Math.max(0, this.#headLines - this.#count);
    this.#show(lines.slice(0, room));
    this.#tail = [...this.#tail, ...lines.slice(room).slice(-TAIL_LINES)].slice(-TAIL_LINES);
    this.#count += lines.length;
  }

  #show(lines: readonly string[]): void {
    if (lines.length > 0) this.#screen.line(lines.map((line) => colors.dim(`  ${tidy(line)}`)).join("\n"));
  }
}

function tidy(line: string): string {
  const plain = stripVTControlCharacters(line.slice(0, LONGEST_LINE)).replace(/\r+$/, "");
  // A progress bar redraws its line, of which the last drawing is what a terminal would show.
  return printable(plain.slice(plain.lastIndexOf("\r") + 1)) + (line.length > LONGEST_LINE ? "…" : "");
}
