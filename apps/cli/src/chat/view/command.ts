import { printable } from "../../terminal/text.js";
import { colors } from "./screen.js";

/** Besides what `printable` spells out: what takes no room, or looks like a space and is not one to bash. */
const UNSEEN = /(?! )[\p{Cf}\p{Zs}\p{Default_Ignorable_Code_Point}]/gu;

/** Every character of a command, each line behind a mark, so that no part can pass for something else on the screen. */
export function renderCommand(command: string): string {
  const spelt = printable(command).replace(UNSEEN, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
  return spelt
    .split("\n")
    .map((line, index) => `${colors.cyan(index === 0 ? "$" : "┆")} ${colors.bold(line)}`)
    .join("\n");
}
