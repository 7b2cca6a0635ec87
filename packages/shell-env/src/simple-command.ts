// Most of a short command's cost is the bash that is started for it. One that only names a program can do without.

/** Printable ASCII that bash does not expand: bare, in single quotes, or in double quotes with no !, $, \ or backtick. */
const WORD = String.raw`(?:[\w%+,./:=@-]|'[ -&(-~]*'|"[ #%-[\]-_a-~]*")+`;
const SIMPLE_COMMAND = new RegExp(String.raw`^ *([A-Za-z][\w.+-]*)(?: +${WORD})* *$`);
const MOST_CHARACTERS = 2000;
const KEYWORDS = "case coproc do done elif else esac fi for function if in select then time until while".split(" ");
/** `setsid` would not wait for its program if it led the process group, and the helper's `echo` knows no Unicode. */
const NEEDS_BASH = /\bsetsid\b|\\u/i;

/** The first word of a command that is all literal words. The helper checks that it is no builtin. */
export function programOf(command: string): string | undefined {
  if (command.length > MOST_CHARACTERS || NEEDS_BASH.test(command)) return undefined;
  const program = SIMPLE_COMMAND.exec(command)?.[1];
  return program && !KEYWORDS.includes(program) ? program : undefined;
}
