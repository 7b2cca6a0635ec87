// Runs the repository's own tools with nothing but Node and npm. They print to stderr, which leaves stdout to results.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("..", import.meta.url));

/** npm hands its flags on to scripts. These would send our own install elsewhere, or leave the tools out of it. */
const MISLEADING =
  /^(NODE_ENV|npm_config_(global|location|prefix|(global|local)_prefix|dry_run|json|force|omit|production))$/i;

const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !MISLEADING.test(name))),
  PATH: `${join(root, "node_modules/.bin")}${delimiter}${process.env.PATH}`,
  TURBO_TELEMETRY_DISABLED: "1",
  npm_config_update_notifier: "false",
};

/** Runs a program at the root, and exits if it fails. */
export function run(program, args, { quiet = false } = {}) {
  const { status, error, stdout } = spawnSync(program, args, {
    cwd: root,
    env,
    stdio: ["ignore", quiet ? "pipe" : 2, 2],
  });
  if (status === 0) return;
  console.error(`${stdout ?? ""}${program} ${args.join(" ")} failed${error ? `: ${error.message}` : ""}`);
  process.exit(status ?? 1);
}

export function installAndBuild() {
  const { packageManager } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  // Without --ignore-scripts, pnpm would run `prepare`, which may be what called this.
  const flags = ["--frozen-lockfile", "--ignore-scripts", "--config.confirmModulesPurge=false"];
  run("npx", ["--yes", packageManager, "install", ...flags]);
  run("turbo", ["run", "build", "--output-logs=errors-only"]);
}
