import type { VNode } from "preact";
import { whole } from "../../words.js";
import type { LinkTo } from "./model.js";

export function RunLink({ runPath, linkTo }: { runPath: string; linkTo: LinkTo }): VNode {
  const href = linkTo(runPath);
  return href === null ? <code>{runPath}</code> : <a href={href}>{runPath}</a>;
}

export function RunLinks({ runPaths, most, linkTo }: { runPaths: string[]; most: number; linkTo: LinkTo }): VNode {
  return (
    <ul class="links">
      {runPaths.slice(0, most).map((runPath) => (
        <li>
          <RunLink runPath={runPath} linkTo={linkTo} />
        </li>
      ))}
      {runPaths.length > most && <li class="muted">and {whole(runPaths.length - most)} more</li>}
    </ul>
  );
}
