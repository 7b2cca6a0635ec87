import { expect, test } from "vitest";
import { renderTable } from "./table.js";

const COLUMNS = [
  { title: "Model", value: () => "a-model" },
  { title: "Score", value: () => "1", isOptional: true },
  { title: "Cost", value: () => "2" },
  { title: "Time", value: () => "3", isOptional: true },
];

test.each([
  [26, "a-model  1      2     3"],
  [25, "a-model  1      2"],
  [5, "a-model  2"],
])("a table in %i columns leaves out only what is optional and does not fit", (room, row) => {
  expect(renderTable(COLUMNS, [{}], room).split("\n")[1]).toBe(row);
});
