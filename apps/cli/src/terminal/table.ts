import stringWidth from "string-width";
import { colorsFor, oneLine } from "./text.js";

export interface Column<Row> {
  title: string;
  value: (row: Row) => string;
  align?: "right";
  /** Left out, from the right, where a terminal would otherwise wrap each row. */
  isOptional?: boolean;
}

const terminalWidth = (): number => process.stdout.columns || Number.POSITIVE_INFINITY;

/** Plain aligned columns, which survive a pipe and a paste. */
export function renderTable<Row>(
  columns: readonly Column<Row>[],
  rows: readonly Row[],
  room = terminalWidth(),
): string {
  const padded = columns.map(({ title, value, align }) => {
    const cells = [title, ...rows.map((row) => oneLine(value(row), 1000))].map((text) => ({
      text,
      width: stringWidth(text),
    }));
    const widest = cells.reduce((most, { width }) => Math.max(most, width), 0);
    return cells.map(({ text, width }) => {
      const gap = " ".repeat(widest - width);
      return align === "right" ? gap + text : text + gap;
    });
  });
  const last = columns.findLastIndex(({ isOptional }) => isOptional);
  if (last >= 0 && stringWidth(padded.map(([title]) => title).join("  ")) > room) {
    return renderTable(columns.toSpliced(last, 1), rows, room);
  }
  const line = (index: number): string =>
    padded
      .map((cells) => cells[index])
      .join("  ")
      .trimEnd();
  return [colorsFor(process.stdout).bold(line(0)), ...rows.map((_, index) => line(index + 1))].join("\n");
}
