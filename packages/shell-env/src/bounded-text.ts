/** Keeps the head and tail of a text of any length, `limit` characters in all, in flat memory. */
export class BoundedText {
  readonly #headLimit: number;
  readonly #tailLimit: number;
  #head = "";
  #tail = "";
  #length = 0;

  constructor(limit: number) {
    this.#headLimit = Math.ceil(limit / 2);
    this.#tailLimit = Math.floor(limit / 2);
  }

  add(text: string): void {
    this.#length += text.length;
    const room = this.#headLimit - this.#head.length;
    this.#head += text.slice(0, room);
    this.#tail += text.slice(room);
    // Trimming only at twice the limit keeps many small writes linear.
    if (this.#tail.length > 2 * this.#tailLimit) this.#tail = this.#keptTail();
  }

  toString(): string {
    if (this.#length <= this.#headLimit + this.#tailLimit) return this.#head + this.#tail;
    // Half a surrogate pair is not valid text, and gateways refuse it.
    const head = this.#head.replace(/[\uD800-\uDBFF]$/, "");
    const tail = this.#keptTail().replace(/^[\uDC00-\uDFFF]/, "");
    return `${head}\n[... ${this.#length - head.length - tail.length} characters omitted ...]\n${tail}`;
  }

  #keptTail(): string {
    return this.#tail.slice(this.#tail.length - this.#tailLimit);
  }
}
