import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { allContestants } from "./contestants.mjs";

const BUILT = fileURLToPath(new URL("../../apps/cli/dist/astra.js", import.meta.url));
const IDS = allContestants(BUILT).map(({ id }) => id);
const OPTIONS = {
  contestants: { type: "string", default: IDS.join() },
  scale: { type: "string", default: "1" },
  repeats: { type: "string" },
  astra: { type: "string", default: BUILT },
  help: { type: "boolean", short: "h" },
};

export const usage = (cases, scripts) => `Usage: node benchmarks/run.mjs [CASE...] [OPTIONS]

Cases, all run by default:  ${cases.join(", ")}
Run only when named:        ${scripts.join(", ")} (these take none of the options)

  --contestants A,B  Some of ${IDS.join(", ")}
  --scale FRACTION   Shrink the steps, runs, cells and files, for a quick look
  --repeats N        Measure everything N times
  --astra FILE       The build to measure, in place of apps/cli/dist/astra.js

The peers are installed from PyPI into benchmarks/.cache, or ASTRA_PEERS_DIR.`;

function assertKnown(what, names, known) {
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new Error(`there is no ${what} "${unknown}". Choose from ${known.join(", ")}`);
}

/** Throws for a wrong call. */
export function readOptions(knownCases) {
  const { values, positionals: names } = parseArgs({ options: OPTIONS, allowPositionals: true });
  if (values.help) return { help: true };
  const ids = values.contestants.split(",").map((id) => id.trim());
  const scale = Number(values.scale);
  const repeats = values.repeats === undefined ? undefined : Number(values.repeats);
  const bin = path.resolve(values.astra);
  assertKnown("case", names, knownCases);
  assertKnown("contestant", ids, IDS);
  if (!(scale > 0 && scale <= 1)) throw new Error("--scale must be above 0 and at most 1");
  if (repeats !== undefined && !(Number.isInteger(repeats) && repeats > 0)) {
    throw new Error("--repeats must be a whole number from 1");
  }
  if (!fs.statSync(bin, { throwIfNoEntry: false })?.isFile()) {
    throw new Error(`${bin} is not a file. Build with \`npm run setup\`, or give --astra an astra.js`);
  }
  if (process.platform !== "linux") throw new Error("the benchmarks need Linux, for /proc and GNU coreutils");
  return { names, scale, repeats, bin, contestants: allContestants(bin).filter(({ id }) => ids.includes(id)) };
}
