import { distance } from "fastest-levenshtein";

const LONGEST_SHOWN = 80;

/** A user's value as it may stand in a message: short, on one line, and with no control characters. */
export function showValue(value: unknown): string {
  const shown = typeof value === "number" ? String(value) : (JSON.stringify(value) ?? String(value));
  return shown.length > LONGEST_SHOWN ? `${shown.slice(0, LONGEST_SHOWN)}...` : shown;
}

/** The choice that `word` is most likely a slip for, if any is close. */
export function nearest(word: string, choices: readonly string[]): string | undefined {
  const bare = (name: string): string => name.toLowerCase().replace(/[-_ ]/g, "");
  const typed = bare(word.slice(0, LONGEST_SHOWN));
  const allowed = Math.max(2, Math.floor(typed.length / 3));
  const gap = (choice: string): number => {
    const isPart = typed.length > 2 && (choice.includes(typed) || typed.includes(choice));
    return Math.min(distance(typed, choice), isPart ? allowed : Number.POSITIVE_INFINITY);
  };
  const ranked = choices.map((choice) => ({ choice, gap: gap(bare(choice)) })).sort((a, b) => a.gap - b.gap);
  return ranked.find((entry) => entry.gap <= allowed)?.choice;
}

/** The first few of a list that may be long. */
export function showSome(names: readonly string[], most = 5): string {
  const rest = names.length > most ? ` and ${names.length - most} more` : "";
  return names.slice(0, most).map(showValue).join(", ") + rest;
}
