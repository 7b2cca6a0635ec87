import path from "node:path";
import { CERTIFICATE_VARIABLES } from "../environment.js";
import { findProgram } from "../programs.js";
import { homesOf } from "../view/access.js";
import { entriesOf, isWithin, realPath, recentPlaces } from "../view/paths.js";
import { isWithinAny, type Rule, rulesFor } from "../view/plan.js";
import { type MadeFile, registrySettings } from "../view/registries.js";
import { systemRules } from "../view/system.js";
import { findToolchains } from "../view/toolchains.js";

/** What every sandbox on this machine gets, found once. */
export interface Host {
  /** The private home has the real one's path, because toolchains have that path built in. */
  home: string;
  variables: Record<string, string>;
  files: MadeFile[];
  /** Where installs go, and what starts out there, by relative path. */
  installs: { prefix: string; files: MadeFile[] };
  /** The system and the toolchains. One inside the workspace stays writable with it. */
  rules(hidden: readonly string[], writable: readonly string[]): Rule[];
}

/** Looking up the machine's paths takes hundreds of system calls. Sandboxes that start together share one look. */
const LOOK_LASTS_MS = 1000;

export function surveyHost(env: NodeJS.ProcessEnv): Host {
  const system = systemRules();
  const homes = homesOf(env).filter((home) => !system.some((rule) => isWithin(rule.path, home)));
  const home = homes[0] ?? "/home/astra";
  const { installations, loose, logins } = findToolchains(env, homes);
  const certificates = CERTIFICATE_VARIABLES.flatMap((name) => (env[name]?.startsWith("/") ? [env[name]] : []));
  const userSites = pythonUserSites(home);
  const extras = [...loose, ...certificates, ...userSites].flatMap((file) => {
    const real = realPath(file);
    // Of the thousand links that a folder of programs may hold, most lead nowhere new.
    return real === undefined || isPlainIn(file, real, installations) ? [] : [{ file, real }];
  });
  const toolchains = [...installations.map((real) => ({ file: real, real })), ...extras].map((toolchain) => ({
    ...toolchain,
    isInstalled: isWithinAny(toolchain.real, installations),
  }));
  const prefix = path.join(home, ".astra-installs");
  const hooks = pyenvHooks(installations, env);
  const placeOf = recentPlaces(LOOK_LASTS_MS);
  return {
    home,
    variables: { HOME: home, ...installVariables(prefix, env) },
    files: registrySettings(home),
    installs: {
      prefix,
      files: userSites.map((site) => ({
        path: path.join(path.relative(path.join(home, ".local"), site), "user-site.pth"),
        content: `${site}\n`,
      })),
    },
    rules: (hidden, writable) => {
      // A hidden folder that is the home, or above it, keeps its toolchains as any home does.
      const closed = hidden.filter((folder) => !isWithin(home, folder));
      const shown = toolchains.filter(
        ({ real, isInstalled }) => (isInstalled || !isWithinAny(real, closed)) && !isWithinAny(real, writable),
      );
      return [
        ...system,
        ...rulesFor("hidden", homes),
        ...rulesFor("private", ["/tmp", "/var/tmp", home]),
        ...shown.map(({ file }): Rule => ({ path: file, mode: "readable" })),
        ...rulesFor("hidden", [...logins, ...hooks]),
      ].map((rule) => ({ ...rule, place: placeOf(rule.path) }));
    },
  };
}

/** Whether a path adds nothing to the installation that it lies in. */
function isPlainIn(file: string, real: string, installations: readonly string[]): boolean {
  return installations.some((folder) => isWithin(file, folder) && isWithin(real, folder));
}

/** Toolchains are read-only, so what pip, npm, cargo and go install goes to one prefix in the private home. */
function installVariables(prefix: string, env: NodeJS.ProcessEnv): Record<string, string> {
  const bin = path.join(prefix, "bin");
  return {
    PATH: `${bin}:${env.PATH ?? "/usr/local/bin:/usr/bin:/bin"}`,
    PYTHONUSERBASE: prefix,
    NPM_CONFIG_PREFIX: prefix,
    CARGO_INSTALL_ROOT: prefix,
    GOBIN: bin,
    // Root's tar would fail at restoring owners, having no capabilities.
    ...(process.getuid?.() === 0 ? { TAR_OPTIONS: "--no-same-owner" } : {}),
  };
}

/** pyenv's hook rewrites its shims after each `pip install`, and fails the install if they are read-only. */
function pyenvHooks(installations: readonly string[], env: NodeJS.ProcessEnv): string[] {
  const program = realPath(findProgram("pyenv", env) ?? "");
  const roots = program ? [...installations, path.resolve(program, "../..")] : installations;
  return roots.map((root) => path.join(root, "pyenv.d/exec")).filter((folder) => entriesOf(folder).length > 0);
}

/** Where `pip install --user` has put the user's packages. */
function pythonUserSites(home: string): string[] {
  const lib = path.join(home, ".local/lib");
  return entriesOf(lib)
    .filter(({ name }) => name.startsWith("python"))
    .map(({ name }) => path.join(lib, name, "site-packages"));
}
