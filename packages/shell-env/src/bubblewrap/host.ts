import path from "node:path";
import { CERTIFICATE_VARIABLES } from "../environment.js";
import { homesOf } from "../view/access.js";
import { entriesOf, isWithin, realPath } from "../view/paths.js";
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
  /** The `shims` folders of pyenv and its kin, with their files. */
  shims: { folder: string; names: string[] }[];
  /** The system and the toolchains. One inside the workspace stays writable with it. */
  rules(hidden: readonly string[], writable: readonly string[]): Rule[];
}

/** Each takes three of the 9,000 arguments that bubblewrap allows. */
const MAX_SHIMS = 1000;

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
  const toolchains = [...installations.map((real) => ({ file: real, real })), ...extras];
  const prefix = path.join(home, ".astra-installs");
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
    shims: installations
      .map((root) => path.join(root, "shims"))
      // mise's shims are links, which would not survive the move.
      .filter((folder) => entriesOf(folder).every((entry) => entry.isFile()))
      .map((folder) => ({ folder, names: entriesOf(folder).map(({ name }) => name) }))
      .filter(({ names }) => names.length > 0 && names.length < MAX_SHIMS),
    rules: (hidden, writable) => {
      // A hidden folder that is the home, or above it, keeps its toolchains as any home does.
      const closed = hidden.filter((folder) => !isWithin(home, folder));
      const isAllowed = (real: string): boolean => isWithinAny(real, installations) || !isWithinAny(real, closed);
      const shown = toolchains.filter(({ real }) => isAllowed(real) && !isWithinAny(real, writable));
      return [
        ...system,
        ...rulesFor("hidden", homes),
        ...rulesFor("private", ["/tmp", "/var/tmp", home]),
        ...shown.map(({ file }): Rule => ({ path: file, mode: "readable" })),
        ...rulesFor("hidden", logins),
      ];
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

/** Where `pip install --user` has put the user's packages. */
function pythonUserSites(home: string): string[] {
  const lib = path.join(home, ".local/lib");
  return entriesOf(lib)
    .filter(({ name }) => name.startsWith("python"))
    .map(({ name }) => path.join(lib, name, "site-packages"));
}
