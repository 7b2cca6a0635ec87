import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { duration, money, NA, score } from "../src/html/views/format.js";
import type { Opened } from "../src/html/views/grid.js";
import { StateTag } from "../src/html/views/parts.js";

/** The runs of one cell of the grid. */
export function RunList({ cell, onClose }: { cell: Opened; onClose: () => void }): VNode {
  const dialog = useRef<HTMLDialogElement | null>(null);
  const close = (): void => dialog.current?.close();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-labelledby="run-list-title" closedby="any" onClose={onClose}>
      <div class="title">
        <h3 id="run-list-title">{`${cell.task} · ${cell.row}`}</h3>
        <button type="button" onClick={close}>
          Close
        </button>
      </div>
      <table>
        <thead>
          <tr>
            {["Run", "Result", "Score", "Cost", "Steps", "Time"].map((name) => (
              <th scope="col">{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {cell.runs.map(([state, name, href, points, cost, steps, seconds, flag]) => (
            <tr>
              <th scope="row">
                {href ? (
                  <a href={href} onClick={close}>
                    {name}
                  </a>
                ) : (
                  name
                )}
              </th>
              <td>
                <StateTag state={state} />
                {flag && <span class="note">{flag}</span>}
              </td>
              <td>{score(points)}</td>
              <td>{state === "pending" ? NA : money(cost)}</td>
              <td>{steps ?? NA}</td>
              <td>{duration(seconds)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </dialog>
  );
}
