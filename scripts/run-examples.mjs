// What `npm start` runs: the example suite, with any flags of `astra bench`.
import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";

const inRepository = (file) => fileURLToPath(new URL(`../${file}`, import.meta.url));
const flags = process.argv.slice(2);
const namesWhoRuns = flags.some((flag) => /^(-m|--model\b|--agent\b)/.test(flag));
const agents = namesWhoRuns ? [] : ["--agent", "reference,noop"];

const command = [inRepository("apps/cli/dist/astra.js"), "bench", "--project", inRepository("examples/suite")];
const astra = spawn(process.execPath, [...command, ...agents, ...flags], { stdio: "inherit" });

// Ctrl-C reaches Astra from the terminal, and it needs a moment to save.
process.on("SIGINT", () => {});
process.on("SIGTERM", () => astra.kill("SIGTERM"));
astra.on("exit", (code) => {
  process.exitCode = code ?? 1;
  if (namesWhoRuns || code !== 0) return;
  console.log(`
No model was called. These are the two agents that need no gateway: reference applies each task's own solution,
and noop changes nothing. To run a model, set a gateway and name it:

  export ASTRA_GATEWAY_BASE_URL=https://your-gateway/v1 ASTRA_GATEWAY_API_KEY=...
  npm start -- -m MODEL`);
});
