function markdown(rows) {
  const [heading, ...body] = rows.map((row) => `| ${row.join(" | ")} |`);
  return [heading, `${"|---".repeat(rows[0].length)}|`, ...body].join("\n");
}

function cellOf({ values, unit, target }, { id }) {
  const value = values[id];
  if (value === undefined) return "";
  if (Number.isNaN(value)) return "failed";
  const number = value >= 100 ? Math.round(value).toLocaleString("en-US") : value.toPrecision(3);
  const verdict = target ? (target.isHit(value) ? ", hit" : ", **miss**") : "";
  return `${number} ${unit}${verdict}`;
}

function tableOf(rows, headings, lead, contestants) {
  if (rows.length === 0 || contestants.length === 0) return [];
  const body = rows.map((row) => [...lead(row), ...contestants.map((contestant) => cellOf(row, contestant))]);
  return [markdown([[...headings, ...contestants.map(({ title }) => title)], ...body])];
}

/** What everyone measured, then how Astra stands against each target. */
export function tables(rows, { contestants, astras }) {
  const figures = rows.filter(({ target, values }) => !target && Object.keys(values).length > 0);
  const targets = rows.filter(({ target }) => target);
  return [
    ...tableOf(figures, ["Work"], ({ label }) => [label], contestants),
    ...tableOf(targets, ["Measure", "Target"], ({ label, target }) => [label, target.text], astras),
  ];
}
