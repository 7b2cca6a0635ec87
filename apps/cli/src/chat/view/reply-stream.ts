const SHELL_FENCE = /^[ \t]*`{3,}(?:bash|sh|shell|zsh)[ \t]*\n/i;
const COULD_BE_FENCE = /^[ \t]{0,8}(?:`{0,8}|`{3,8}[a-z]{1,5}[ \t]{0,8})$/i;

/** Passes a reply on as it streams, up to its shell block: the command is shown on its own, and twice would confuse. */
export class ReplyStream {
  #held = "";
  #isInBlock = false;
  #isAtLineStart = true;
  #hasBegun = false;

  get isInBlock(): boolean {
    return this.#isInBlock;
  }

  /** The part that can be shown now. */
  push(chunk: string): string {
    let shown = "";
    const text = this.#hasBegun ? chunk : chunk.trimStart();
    this.#hasBegun ||= text !== "";
    for (const piece of text.replace(/\r(?=\n|$)/g, "").split(/(?<=\n)/)) {
      this.#held += piece;
      this.#isInBlock ||= this.#isAtLineStart && SHELL_FENCE.test(this.#held);
      if (this.#isInBlock || (this.#isAtLineStart && COULD_BE_FENCE.test(this.#held))) continue;
      if (this.#held !== "") this.#isAtLineStart = this.#held.endsWith("\n");
      shown += this.#held;
      this.#held = "";
    }
    return shown;
  }

  /** All that was held back, less the block if it holds just `command`. */
  rest(command?: string): string {
    const body = this.#held.replace(SHELL_FENCE, "");
    if (!this.#isInBlock || command === undefined || !body.startsWith(`${command}\n`)) return this.#held;
    return body.slice(command.length).replace(/^\s*`{3,}\s*/, "");
  }
}
