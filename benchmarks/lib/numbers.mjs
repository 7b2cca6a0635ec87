/** Seconds on the wall clock, to a fraction of a millisecond, so that processes can compare their readings. */
export const now = () => (performance.timeOrigin + performance.now()) / 1000;

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export const count = (number, noun) => `${number.toLocaleString("en-US")} ${noun}${number === 1 ? "" : "s"}`;
