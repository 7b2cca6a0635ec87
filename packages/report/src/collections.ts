export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export function sum<T>(items: readonly T[], value: (item: T) => number): number {
  return items.reduce((total, item) => total + value(item), 0);
}

export function mean<T>(items: readonly T[], value: (item: T) => number): number | null {
  return items.length === 0 ? null : sum(items, value) / items.length;
}

/** The same order on every machine, which a locale's is not. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}
