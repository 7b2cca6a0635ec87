// Most of a short command's cost is the bash that is started for it. One that only names a program can do without.

const WORD = String.raw`(?:[\w%+,./:=@-]|'[ -&(-~]*'|"[ #%-[\]-_a-~]*")+`;
const SIMPLE_COMMAND = new RegExp(String.raw`^ *([A-Za-z][\w.+-]*)(?: +${WORD})* *$`);
const MOST_CHARACTERS = 2000;
/** Bash's keywords, and `setsid`, which does not wait for its program when it leads the process group. */
const NEED_BASH = "case coproc do done elif else esac fi for function if in select then time until while setsid";

/** The first word of a command that is all literal words. The helper checks that it is no builtin. */
export function programOf(command: string): string | undefined {
  const program = command.length <= MOST_CHARACTERS ? SIMPLE_COMMAND.exec(command)?.[1] : undefined;
  return program === undefined || NEED_BASH.split(" ").includes(program) ? undefined : program;
}
