import { maskSecrets } from "@astra/contract/internal";
import fc from "fast-check";
import { expect, test } from "vitest";
import { captureOutput } from "./capture.js";
import { readRecords } from "./records.js";

const seeded = { seed: 7, numRuns: 500 };
const textOf = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), maxLength: 60, size: "max" });
const cuts = fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 });

function chunks(data: string | Uint8Array, sizes: number[]): Buffer[] {
  const bytes = Buffer.from(data as string);
  const parts: Buffer[] = [];
  for (let at = 0; at < bytes.length; at += parts[parts.length - 1].length) {
    parts.push(bytes.subarray(at, at + sizes[parts.length % sizes.length]));
  }
  return parts;
}

function capture(
  parts: Buffer[],
  maxOutputChars: number,
  { marker, secrets = [] }: { marker?: string; secrets?: string[] } = {},
) {
  const captured = captureOutput({ maxOutputChars, marker }, secrets);
  for (const part of parts) captured.write(part);
  return captured.finish();
}

test("output is whole, or a true head and tail with an exact count, and never half a character", () => {
  fc.assert(
    fc.property(textOf("a", "b", "\n", "é", "😀"), cuts, fc.integer({ min: 1, max: 70 }), (text, sizes, limit) => {
      const { output } = capture(chunks(text, sizes), limit);
      if (text.length <= limit) return void expect(output).toBe(text);
      const [head, count, tail] = output.split(/\n\[\.\.\. (\d+) characters omitted \.\.\.\]\n/);
      expect(text.startsWith(head) && text.endsWith(tail)).toBe(true);
      expect(head.length + Number(count) + tail.length).toBe(text.length);
      expect(limit - head.length - tail.length).toBeOneOf([0, 1, 2]);
      expect(Math.abs(head.length - tail.length)).toBeLessThanOrEqual(2);
      expect(Buffer.from(output).toString()).toBe(output);
    }),
    seeded,
  );
});

test("any bytes decode the same wherever they are cut", () => {
  fc.assert(
    fc.property(fc.uint8Array({ maxLength: 60 }), cuts, (bytes, sizes) => {
      expect(capture(chunks(bytes, sizes), 100).output).toBe(Buffer.from(bytes).toString());
    }),
    seeded,
  );
});

test("secrets are masked before the cut, wherever the chunks part", () => {
  const secrets = fc.array(fc.string({ unit: fc.constantFrom("x", "y", "é"), maxLength: 4 }), { maxLength: 3 });
  fc.assert(
    fc.property(
      textOf("x", "y", "é"),
      secrets,
      cuts,
      fc.integer({ min: 1, max: 200 }),
      (text, secrets, sizes, limit) => {
        const maskedFirst = capture([Buffer.from(maskSecrets(text, secrets))], limit);
        expect(capture(chunks(text, sizes), limit, { secrets })).toEqual(maskedFirst);
      },
    ),
    seeded,
  );
});

test("the marker counts only alone on a line, and the first one decides", () => {
  fc.assert(
    fc.property(textOf("E.D", "END", "x", " ", "\n", "\r\n"), cuts, (text, sizes) => {
      const lines = text.split("\n");
      const at = lines.findIndex((line) => line.trim() === "E.D");
      const expected = at === -1 ? undefined : lines.slice(at + 1).join("\n");
      expect(capture(chunks(text, sizes), 1000, { marker: "E.D" }).afterMarker).toBe(expected);
    }),
    seeded,
  );
});

test("records come out of the stream in order, and look-alikes stay output", () => {
  const output = textOf("\x1e", "\x1eKE", "x", " exit 0", "\n");
  fc.assert(
    fc.property(output, output, cuts, (before, after, sizes) => {
      let seen = "";
      const read = readRecords(
        "\x1eKEY",
        (data) => (seen += data),
        (word, value) => (seen += `<${word}=${value}>`),
      );
      for (const part of chunks(`${before}\x1eKEY pid 12\n${after}\x1eKEY exit 3\n`, sizes)) read(part);
      expect(seen).toBe(`${before}<pid=12>${after}<exit=3>`);
    }),
    seeded,
  );
});
