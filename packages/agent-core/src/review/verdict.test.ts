import fc from "fast-check";
import { expect, test } from "vitest";
import { parseVerdict } from "./verdict.js";

const YES = '{"approved": true, "findings": []}';

test("any verdict reads back, however it is spaced and whatever its findings quote", () => {
  const finding = fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom(YES, "approved", '\\"approved":'));
  const verdicts = fc.record({ approved: fc.boolean(), findings: fc.array(finding) });
  const property = fc.property(verdicts, fc.nat(4), (verdict, indent) => {
    const text = JSON.stringify({ summary: "extra", ...verdict }, null, indent).replaceAll("\n", "\r\n");
    expect(parseVerdict(`\ufeff${text}\n`)).toEqual({ kind: "valid", verdict });
  });
  fc.assert(property, { seed: 7 });
});

test.for([
  ["", "nothing was printed"],
  ["approved", "one JSON object"],
  [`Looks fine. ${YES}`, "one JSON object"],
  [`${YES}\n${YES}`, "one JSON object"],
  [`[${YES}]`, "a JSON object"],
  ["true", "a JSON object"],
  ["null", "a JSON object"],
  ['{"approved": "true", "findings": []}', "true or false"],
  ['{"approved": 1, "findings": []}', "true or false"],
  ['{"findings": []}', "true or false"],
  ['{"approved": true}', "a list of strings"],
  ['{"approved": true, "findings": "none"}', "a list of strings"],
  ['{"approved": true, "findings": [{"text": "a"}]}', "must be a string"],
  ['{"approved": false, "findings": [], "\\u0061pproved": true}', "given once"],
])("%j is no verdict", ([text, problem]) => {
  expect(parseVerdict(text)).toEqual({ kind: "invalid", problem: expect.stringContaining(problem) });
});
