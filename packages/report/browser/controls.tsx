import type { VNode } from "preact";

interface ChoiceProps<T> {
  name: string;
  options: readonly (readonly [value: T, text: string])[];
  value: T;
  onChange: (value: T) => void;
}

export function Choice<T>({ name, options, value, onChange }: ChoiceProps<T>): VNode {
  return (
    <label>
      {name}
      <select onChange={({ currentTarget }) => onChange(options[currentTarget.selectedIndex]?.[0] ?? value)}>
        {options.map(([option, text]) => (
          <option selected={option === value}>{text}</option>
        ))}
      </select>
    </label>
  );
}

export function More({ amount, onClick }: { amount: number; onClick: () => void }): VNode | null {
  if (amount <= 0) return null;
  return (
    <button type="button" onClick={onClick}>
      Show {amount} more
    </button>
  );
}
