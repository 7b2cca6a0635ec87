import { launch } from "../lib/process.mjs";
import { atMost, fasterThan, figure } from "../lib/rows.mjs";
import { trial } from "../lib/trial.mjs";

export async function help(session) {
  const medians = await session.compare(
    session.astras,
    () => 15,
    async ({ bin }, dir) => {
      const node = await launch({ command: [process.execPath, "-e", "0"] }, dir).done;
      const astra = await launch({ command: [process.execPath, bin, "--help"] }, dir).done;
      return { node, astra, ratio: astra / node };
    },
  );
  return [
    figure("`node -e 0`", "s", medians("node")),
    figure("`astra --help`", "s", medians("astra")),
    atMost("`astra --help`: time over `node -e 0`", 1.6, "×", medians("ratio")),
  ];
}

export async function firstRequest(session) {
  const medians = await session.compare(
    session.contestants,
    ({ kind }) => (kind === "peer" ? 3 : 7),
    async (contestant, dir) => {
      const { startedAt, firstRequestAt } = await trial(contestant, { runs: 1, steps: 1, width: 1 }, dir);
      return { seconds: firstRequestAt - startedAt };
    },
  );
  const [work, seconds] = ["Start to first request", medians("seconds")];
  return [figure(work, "s", seconds), ...fasterThan(session.peers, work, 5, seconds)];
}
