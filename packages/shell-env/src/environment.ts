/** These would make a bash anything but fresh: a start-up file can print, exit, or export a key again. */
const BASH_CONTROLS = new Set([
  "BASH_ENV",
  "BASHOPTS",
  "BASH_XTRACEFD",
  "SHELLOPTS",
  "POSIXLY_CORRECT",
  "TMOUT",
  "FUNCNEST",
  "ASTRA_COMMAND",
]);

export function withoutBashControls(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !BASH_CONTROLS.has(name)));
}

/** False if a bash that gets `env` would have a function, a start-up file or options from it. */
export function leavesBashPlain(env: NodeJS.ProcessEnv): boolean {
  return !Object.keys(env).some((name) => BASH_CONTROLS.has(name) || name.startsWith("BASH_FUNC_"));
}

const names = (...lines: string[]): string[] => lines.flatMap((line) => line.split(" "));

/** How to reach the network and its registries. These mean the same inside a container. */
export const NETWORK_VARIABLES = names(
  "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy",
  "PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_TRUSTED_HOST PIP_DEFAULT_TIMEOUT UV_INDEX_URL UV_DEFAULT_INDEX",
  "NPM_CONFIG_REGISTRY npm_config_registry COREPACK_NPM_REGISTRY GOPROXY GOSUMDB",
  "DO_NOT_TRACK PIP_DISABLE_PIP_VERSION_CHECK",
);

/** Each names a file or folder of public certificates, which a sandbox must show. */
export const CERTIFICATE_VARIABLES = names(
  "SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE PIP_CERT GIT_SSL_CAINFO",
  "CARGO_HTTP_CAINFO NIX_SSL_CERT_FILE",
);

/** What this machine's own programs need. Variables that place caches are left out, so those go to the private home. */
export const HOST_VARIABLES = names(
  "PATH USER LOGNAME SHELL TERM TZ NO_COLOR LANG LANGUAGE LC_ALL LC_CTYPE LC_COLLATE LC_MESSAGES LOCALE_ARCHIVE",
  "LD_LIBRARY_PATH PYENV_ROOT PYENV_VERSION VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV PYTHONUNBUFFERED",
  "PYTHONDONTWRITEBYTECODE NVM_DIR NODENV_ROOT VOLTA_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTUP_AUTO_INSTALL",
  "GOROOT GOTOOLCHAIN JAVA_HOME RBENV_ROOT RBENV_VERSION ASDF_DIR ASDF_DATA_DIR",
);

/** A URL's user, a login before a bare host, a query, and a path segment that looks like a token. */
const LOGIN_SIGNS = [/\/\/[^/\s]*@/, /:[^/\s]*@/, /\/\/\S*\?/, /\/\/[^/\s]+\/(\S*\/)?(?=[\w-]*\d)[\w-]{16,}/];

export function holdsLogin(text: string): boolean {
  return LOGIN_SIGNS.some((sign) => sign.test(text));
}

/** The harmless variables that hold no login, and those that the user `named`, whatever they hold. */
export function narrowEnvironment(
  env: NodeJS.ProcessEnv,
  harmless: readonly string[],
  named: readonly string[],
): Record<string, string> {
  const safe = harmless.filter((name) => !NETWORK_VARIABLES.includes(name) || !holdsLogin(env[name] ?? ""));
  return Object.fromEntries(
    [...safe, ...named].flatMap((name) => (env[name] === undefined ? [] : [[name, env[name]]])),
  );
}
