import fc from "fast-check";
import { expect, test } from "vitest";
import reference from "../../test/reference/values.json";
import { comparePaired } from "./compare.js";
import { boundedMeanInterval, rateInterval, wilson } from "./intervals.js";
import { passAtK } from "./pass-at-k.js";
import { pairedPermutation } from "./permutation.js";
import { fisher, holm, mcNemar } from "./significance.js";

const tally = ([solved, graded]) => ({ solved, graded });
const pairsOf = ({ a, b }) => a.map((own, task) => [tally(own), tally(b[task])]);
const near = (values, digits) => values.map((value) => expect.closeTo(value, digits));

test.each(reference.wilson)("Wilson's interval for %d of %d is that of statsmodels", (solved, graded, ...ends) => {
  expect(wilson({ solved, graded })).toEqual(near(ends, 12));
});

test.each(reference.clopperPearson)("%d of %d all-or-nothing tasks give Clopper and Pearson's", (c, n, ...ends) => {
  expect(boundedMeanInterval(Array.from({ length: n }, (_, task) => Number(task < c)))).toEqual(near(ends, 7));
});

test.each(reference.gaffke)("the task interval is close to the bootstrap it stands for (%#)", ({ tasks, interval }) => {
  for (const [end, value] of rateInterval(tasks.map(tally)).entries()) {
    expect(Math.abs(value - interval[end])).toBeLessThan(tasks.length < 8 ? 0.06 : 0.01);
  }
});

test.each(reference.mcNemar)("McNemar's test of %d against %d is that of statsmodels", (a, b, p) => {
  expect(mcNemar(a, b) / p).toBeCloseTo(1, 9);
});

test.each(reference.fisher)("Fisher's test of %d/%d against %d/%d is that of scipy", (a, n, b, m, p) => {
  expect(fisher(tally([a, n]), tally([b, m])) / p).toBeCloseTo(1, 7);
});

test.each(reference.holm)("Holm's correction of %j is that of statsmodels", (ps, corrected) => {
  expect(holm(ps)).toEqual(near(corrected, 12));
});

test.each(reference.passAtK)("pass@k equals the formula in whole numbers (%#)", ({ tasks, values }) => {
  expect(Object.values(passAtK(tasks.map(tally)))).toEqual(near(Object.values(values), 12));
});

test.each(reference.exactPermutation)("the permutation test is scipy's over all swaps (%#)", (sample) => {
  expect(pairedPermutation(pairsOf(sample))).toBeCloseTo(sample.p, 12);
});

test.each(reference.sampledPermutation)("with uneven repeats it is within sampling error (%#)", (sample) => {
  const p = pairedPermutation(pairsOf(sample));
  expect(Math.abs(p / sample.p - 1)).toBeLessThan(0.1);
  expect(pairedPermutation(pairsOf(sample).reverse())).toBe(p);
});

test("a plain lead gets a p small enough to survive a correction over many pairs", () => {
  for (const repeats of [[3], [7, 9, 11, 13, 17, 19]]) {
    const pairs = Array.from({ length: 120 }, (_, task) => {
      const graded = repeats[task % repeats.length];
      return [tally([graded - 1, graded]), tally([task % 2, graded])];
    });
    expect(pairedPermutation(pairs)).toBeLessThan(1e-12);
  }
});

test("the test and the interval follow the shape of the data", () => {
  const testOf = (a, b) => comparePaired(pairsOf({ a, b })).test;
  const [won, lost, twice] = [
    [1, 1],
    [0, 1],
    [1, 2],
  ];
  expect(testOf([won, won], [lost, won])).toBe("mcnemar");
  expect(testOf([twice], [lost])).toBe("fisher");
  expect(testOf([won, won], [lost, twice])).toBe("permutation");
  expect(comparePaired([])).toBeNull();
  expect(rateInterval([tally([3, 9])])).toEqual(wilson(tally([3, 9])));
  expect(rateInterval([won, lost, won].map(tally))).toEqual(wilson(tally([2, 3])));
});

const anyTally = fc.integer({ min: 1, max: 6 }).chain((graded) => fc.nat(graded).map((c) => tally([c, graded])));

test("any comparison holds its estimate, has width, and mirrors when the sides are swapped", () => {
  const property = fc.property(fc.array(fc.tuple(anyTally, anyTally), { minLength: 1, maxLength: 30 }), (pairs) => {
    const { difference, interval, p } = comparePaired(pairs);
    expect([-1, interval[0], difference, interval[1], 1]).toSatisfy((xs) => xs.every((x, i) => !i || x >= xs[i - 1]));
    expect(interval[1] - interval[0]).toBeGreaterThan(0.01);
    expect(p > 0 && p <= 1).toBe(true);
    const mirror = comparePaired(pairs.map(([a, b]) => [b, a]));
    expect([-mirror.difference, -mirror.interval[1], mirror.p]).toEqual(near([difference, interval[0], p], 6));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test.each([[[0, 0]], [[3, 2]], [[-1, 2]], [[0.5, 2]]])("the counts %j are refused", (counts) => {
  const [good, bad] = [tally([1, 2]), tally(counts)];
  for (const use of [() => rateInterval([good, bad]), () => passAtK([bad]), () => comparePaired([[good, bad]])]) {
    expect(use).toThrow("is not a task's tally");
  }
});
