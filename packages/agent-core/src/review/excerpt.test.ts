import fc from "fast-check";
import { expect, test } from "vitest";
import { excerptOf } from "./excerpt.js";

const part = (name, lines) => `diff --git a/${name} b/${name}\n${"+😀 line\n".repeat(lines)}`;

test("a patch that fits is shown as it is, less binary content", () => {
  const text = `${part("a", 3)}+\rdiff --git in a file's text\n`;
  expect(excerptOf(text + part("b", 5000))).toBe(text + part("b", 5000));
  expect(excerptOf(`diff --git a/c b/c\nGIT binary patch\nliteral 3\nabc\n\n${text}`)).toBe(
    `diff --git a/c b/c\n[Binary content is left out.]\n${text}`,
  );
});

test("any patch is bounded, and each file is shown or counted", () => {
  const sizes = fc.array(fc.oneof(fc.nat(20), fc.nat(9000)), { minLength: 1, maxLength: 400, size: "max" });
  const property = fc.property(sizes, (lines) => {
    const excerpt = excerptOf(lines.map((count, index) => part(index, count)).join(""));
    const [shown, left = "0"] = excerpt.split(/\[The changes to (\d+) more/);
    expect(excerpt.length).toBeLessThan(69_000);
    expect(excerpt).not.toMatch(/\p{Surrogate}/u);
    expect(shown.match(/^diff --git/gm).length + Number(left)).toBe(lines.length);
  });
  fc.assert(property, { seed: 7, numRuns: 25 });
});

test("a large file does not crowd out a small one after it", () => {
  expect(excerptOf(part("a.lock", 50_000) + part("z", 9))).toContain(`left out.]\n${part("z", 9)}`);
});
