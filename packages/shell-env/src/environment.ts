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
