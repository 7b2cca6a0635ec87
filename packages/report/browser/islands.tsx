import type { VNode } from "preact";
import { Comparisons, type Focus, pairsIn, usualFocus } from "../src/html/views/comparisons.js";
import type { PageData } from "../src/html/views/data.js";
import { BY_SOLVE_RATE, Leaderboard, passKs, usualK } from "../src/html/views/leaderboard.js";
import { Choice, More } from "./controls.js";
import { useKept } from "./kept.js";

export function LeaderboardIsland({ data: { rows } }: { data: PageData }): VNode {
  const [sort, setSort] = useKept("boardSort", BY_SOLVE_RATE);
  const [k, setK] = useKept("k", usualK(rows));
  const ks = passKs(rows);
  return (
    <>
      {ks.length > 1 && (
        <div class="controls aside">
          <Choice name="pass@" options={ks.map((value) => [value, String(value)])} value={k} onChange={setK} />
        </div>
      )}
      <Leaderboard rows={rows} k={k} sort={sort} onSort={setSort} />
    </>
  );
}

const FIRST_PAIRS = 6;
const MORE_PAIRS = 100;

export function ComparisonsIsland({ data }: { data: PageData }): VNode {
  // A row is kept by its label, since its place can change between reloads.
  const nameOf = (focus: Focus): string => (focus === "all" ? focus : `:${data.rows[focus]?.label}`);
  const [view, setView] = useKept("pairs", { focus: nameOf(usualFocus(data)), length: FIRST_PAIRS });
  const row = data.rows.findIndex((_, place) => nameOf(place) === view.focus);
  const pairs = pairsIn(data, row < 0 ? "all" : row);
  const more = Math.min(pairs.length - view.length, MORE_PAIRS);
  const options = data.rows.map(({ label }, place) => [nameOf(place), label] as const);
  return (
    <>
      {data.pairs.length > 1 && (
        <div class="controls aside">
          <Choice
            name="Compare"
            options={[["all", "All pairs"], ...options]}
            value={view.focus}
            onChange={(focus) => setView({ focus, length: FIRST_PAIRS })}
          />
        </div>
      )}
      <Comparisons data={data} pairs={pairs.slice(0, view.length)}>
        <More amount={more} onClick={() => setView({ ...view, length: view.length + more })} />
      </Comparisons>
    </>
  );
}
