import fc from "fast-check";
import { expect, test } from "vitest";
import { Pastes } from "../src/chat/input/pastes.js";
import { ReplyStream } from "../src/chat/view/reply-stream.js";

const SEEDED = { seed: 11, numRuns: 300 };
const cuts = fc.array(fc.nat(80), { maxLength: 12 });

function chunksOf(text, at) {
  const edges = [0, ...at.toSorted((a, b) => a - b), text.length];
  return edges.slice(1).map((end, index) => text.slice(edges[index], end));
}

test("a reply streams at once up to its command, wherever its chunks end", () => {
  const property = fc.property(cuts, (at) => {
    const stream = new ReplyStream();
    const reply = "Look:\n```js\n`a`\n```\n```bash\nls\n```\nThen more.";
    expect(
      chunksOf(reply, at)
        .map((chunk) => stream.push(chunk))
        .join(""),
    ).toBe("Look:\n```js\n`a`\n```\n");
    expect(stream.rest("ls")).toBe("Then more.");
    expect(stream.rest("other")).toBe("```bash\nls\n```\nThen more.");
  });
  fc.assert(property, SEEDED);
  expect(new ReplyStream().push("Half a li")).toBe("Half a li");
});

test("nothing of a reply is lost", () => {
  const pieces = fc.array(fc.constantFrom("`", "```", "bash", "sh", "\n", " ", "x"), { maxLength: 30, size: "max" });
  const property = fc.property(pieces, cuts, (parts, at) => {
    const stream = new ReplyStream();
    const shown = chunksOf(parts.join(""), at).map((chunk) => stream.push(chunk));
    expect(shown.join("") + stream.rest()).toBe(parts.join("").trimStart());
  });
  fc.assert(property, SEEDED);
});

test("a paste comes back whole and presses no key, wherever its chunks end", () => {
  const pasted = fc.array(fc.constantFrom("a", "\t", "\r", "\x03", "\x1b[A", "$&", "[paste 1: 2 lines]"), {
    maxLength: 8,
  });
  const property = fc.property(pasted, cuts, (parts, at) => {
    const pastes = new Pastes();
    const text = `${parts.join("")}.`;
    const keys = chunksOf(`<\x1b[200~${text}\x1b[201~>`, at).map((chunk) => pastes.keysOf(chunk));
    expect(keys.join("")).not.toMatch(/\p{Cc}/u);
    expect(pastes.expand(keys.join(""))).toBe(`<${text.replaceAll("\r", "\n")}>`);
  });
  fc.assert(property, SEEDED);
});
