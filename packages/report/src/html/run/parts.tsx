import type { ComponentChildren, VNode } from "preact";
import type { Read } from "../../runs/files.js";
import { countOf } from "../../words.js";

const MOST_OPEN_LINES = 12;
const MOST_OPEN_CHARACTERS = 1200;

/** Text that can be folded away, and that starts folded if it is long. */
export function Fold({ name, text, open }: { name: ComponentChildren; text: string; open?: boolean }): VNode {
  const body = text.trimEnd();
  // Not `split`, which would make a string of each line of every output.
  let lines = body === "" ? 0 : 1;
  for (let at = body.indexOf("\n"); at !== -1; at = body.indexOf("\n", at + 1)) lines++;
  const isShort = lines <= MOST_OPEN_LINES && body.length <= MOST_OPEN_CHARACTERS;
  return (
    <details open={open ?? isShort}>
      <summary>
        {name} <span class="muted">· {countOf(lines, "line")}</span>
      </summary>
      <pre>{body}</pre>
    </details>
  );
}

export function Unreadable({ name, read }: { name: string; read: Exclude<Read<unknown>, { kind: "read" }> }): VNode {
  if (read.kind === "missing") return <p class="muted">This run has no {name}.</p>;
  return (
    <p class="notice warn">
      <b>Damaged:</b> {`${name} ${read.problem}.`}
    </p>
  );
}

export type Fact = [name: string, value: VNode | string | null | undefined];

/** Facts with no value are left out. */
export function Facts({ facts, class: className }: { facts: readonly Fact[]; class: string }): VNode {
  return (
    <dl class={className}>
      {facts.map(
        ([name, value]) =>
          value && (
            <div>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
