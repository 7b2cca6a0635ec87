// The rows that a case returns. `values` maps contestant ids to numbers.
const mapValues = (values, change) =>
  Object.fromEntries(Object.entries(values).map(([id, value]) => [id, change(value, id)]));

export const figure = (label, unit, values) => ({ label, unit, values });

export const atMost = (label, limit, unit, values) => ({
  label,
  unit,
  values,
  target: { text: `at most ${limit} ${unit}`, isHit: (value) => value <= limit },
});

/** Each contestant's value over its own baseline. */
export const ratios = (values, baselines) => mapValues(values, (value, id) => value / baselines[id]);

/** No row, if the bare loop did not take part. */
export function againstBareLoop(work, limit, seconds) {
  if (seconds.bare === undefined) return [];
  const values = mapValues(seconds, (value) => value / seconds.bare);
  return [atMost(`${work}: time over the bare loop's`, limit, "×", values)];
}

/** One row for each of the peers that took part. */
export function fasterThan(peers, work, limit, seconds) {
  return peers.map(({ id, title }) => ({
    label: `${work}: faster than ${title}`,
    unit: "×",
    values: mapValues(seconds, (value) => seconds[id] / value),
    target: { text: `at least ${limit} ×`, isHit: (value) => value >= limit },
  }));
}
