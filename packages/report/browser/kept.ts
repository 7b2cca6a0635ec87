import { useState } from "preact/hooks";

/** State that outlives a reload, and a visit to a run's page. It lives in the history entry, which any origin has. */
export function useKept<T>(key: string, initial: T): [T, (value: T) => void] {
  const [value, setValue] = useState<T>(history.state?.[key] ?? initial);
  const keep = (next: T): void => {
    setValue(next);
    kept[key] = next;
    save();
  };
  return [value, keep];
}

const kept: Record<string, unknown> = { ...history.state };

function save(): void {
  try {
    history.replaceState(kept, "");
  } catch {
    // Some viewers forbid it, and Safari limits how often. The page then only forgets its settings on a reload.
  }
}

// Following a link within the page starts a new entry, with no state.
addEventListener("hashchange", save);
