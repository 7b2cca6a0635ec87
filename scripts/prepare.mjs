// npm runs this before it packs or links the repository, or installs it from git.
import fs from "node:fs";
import path from "node:path";
import { installAndBuild, root } from "./toolchain.mjs";

const { env } = process;
// A git install first runs `npm install` in a temporary clone, with this variable set, and then calls us again.
const isFirstPassOfGitInstall = "_PACOTE_NO_PREPARE_" in env;
const isPnpm = env.npm_config_user_agent?.startsWith("pnpm/");

if (!isFirstPassOfGitInstall && !isPnpm) {
  unlinkTemporaryClone();
  installAndBuild();
}

/**
 * Under `npm install -g GIT_URL`, the first pass inherits -g and so links the global package to the temporary clone.
 * npm would unpack through that link, delete the clone, and report success with a dead command.
 */
function unlinkTemporaryClone() {
  if (!/\/_cacache\/tmp\/git-clone[^/]+\/$/.test(root) || !env.npm_config_global_prefix) return;
  const installed = path.join(env.npm_config_global_prefix, "lib/node_modules", env.npm_package_name);
  if (!fs.existsSync(installed) || fs.realpathSync(installed) !== fs.realpathSync(root)) return;
  fs.unlinkSync(installed);
  fs.mkdirSync(installed);
}
