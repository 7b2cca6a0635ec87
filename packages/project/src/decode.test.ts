import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeText } from "./internal.js";

const utf16be = (text: string) => Buffer.from(text, "utf16le").swap16();

test("any text reads the same however it was saved", () => {
  const lines = fc.array(fc.string({ unit: "grapheme" }));
  fc.assert(
    fc.property(lines, fc.constantFrom("\n", "\r\n", "\r"), (parts, lineEnd) => {
      const saved = parts.join(lineEnd);
      const marked = `\ufeff${saved}`;
      for (const bytes of [Buffer.from(saved), Buffer.from(marked), Buffer.from(marked, "utf16le"), utf16be(marked)]) {
        expect(decodeText(bytes)).toBe(parts.join("\n"));
      }
    }),
    { seed: 1 },
  );
});

test("UTF-16 needs no byte-order mark when it is mostly Latin", () => {
  expect(decodeText(Buffer.from("café → bar", "utf16le"))).toBe("café → bar");
  expect(decodeText(utf16be("café → bar"))).toBe("café → bar");
});

test("Latin-1 and Windows-1252 keep their accents and quotes", () => {
  expect(decodeText(Buffer.from("Größe \x93café\x94 \x80 \x9f", "latin1"))).toBe("Größe “café” € Ÿ");
});

test.for([
  ["Windows-1251", Buffer.from("cff0e8e2e5f2", "hex")],
  ["UTF-8 with a stray byte", Buffer.concat([Buffer.from("café "), Buffer.from([0xe9])])],
  ["UTF-32", Buffer.from("fffe000061000000", "hex")],
  ["binary data", Buffer.from("89504e470d0a1a0a0000000d49", "hex")],
] as const)("%s is not guessed at", ([, bytes]) => {
  expect(decodeText(bytes)).toBeNull();
});
