import fc from "fast-check";
import { expect, test } from "vitest";
import { sweep } from "./sweep.js";
import type { ProcessInfo } from "./table.js";

const MARK = "abc";
type Move = "setsid" | "daemonize";

/** A marked process makes its moves just before the calls whose numbers `when` holds. The dead stay listed. */
function world(moves: Move[], when: number[]) {
  const first = 5_000_000;
  const all = [{ pid: first, group: first - 1, session: first - 1, started: "0", marks: [MARK], alive: true }];
  let calls = 0;
  const tick = () => {
    for (const [index, move] of moves.entries()) {
      const actor = all.find(({ alive }) => alive);
      if (!actor || when[index] !== calls) continue;
      if (move === "setsid") Object.assign(actor, { group: actor.pid, session: actor.pid });
      else {
        all.push({ ...actor, pid: first + all.length });
        actor.alive = false;
      }
    }
    calls++;
  };
  const list = async () => {
    tick();
    return { processes: structuredClone(all), complete: true };
  };
  const refresh = ({ pid }: ProcessInfo) => {
    tick();
    return structuredClone(all.find((each) => each.pid === pid && each.alive));
  };
  const kill = (pid: number) => {
    tick();
    for (const each of all) if (each.pid === pid || each.group === -pid) each.alive = false;
  };
  return { table: { list, refresh }, kill, survivors: () => all.filter(({ alive }) => alive) };
}

test("no daemon gets away, whenever it forks and changes its session", async () => {
  const step = fc.tuple(fc.constantFrom<Move>("setsid", "daemonize"), fc.nat(6));
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 2, maxLength: 4 }), async (steps) => {
      const { table, kill, survivors } = world(
        steps.map(([move]) => move),
        steps.map(([, when]) => when),
      );
      await sweep({ mark: MARK, table, kill });
      expect(survivors()).toEqual([]);
    }),
    { seed: 1, numRuns: 300 },
  );
});
