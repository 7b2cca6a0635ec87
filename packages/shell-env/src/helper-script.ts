import path from "node:path";
import { scriptArguments } from "./programs.js";

/**
 * The helper: a bash 3.2 script that forks a shell's commands, because a fork from a large Node process is slow, and
 * because it can live inside a sandbox. It needs only bash and cat, and talks over its standard input and output alone.
 *
 * Requests are lines:
 *   run KEY BYTES   followed by the command. A fourth word names a function to call just before it
 *   tap KEY BYTES   the same, but Astra reads the command's pipe itself, as the helper's descriptor 4. A fifth word
 *                   names the program of a simple command, which then needs no bash of its own
 *   check           revive the command's relay, and say if its runner is gone
 *   define - BYTES  followed by the definitions of such functions
 *   term PID        ask the command's process group to end
 *   look PID        say if anything in that group still runs
 *   kill PID        kill it
 *   release         the result has arrived: throw away what background processes write from now on
 *
 * Each command writes to a pipe of its own, which a `cat` relays unless Astra taps it. Records (`KEY WORD NUMBER\n`)
 * travel among that output, so the last one comes after all that the command wrote. KEY is random, and no command is
 * ever shown it.
 */
const HELPER_SCRIPT = String.raw`
_astra_cwd=$1
_astra_cat=/bin/cat; [ -x /bin/cat ] || _astra_cat=cat
_astra_exactly=-N; [ "$BASH_VERSINFO" -gt 4 ] || _astra_exactly=-n
# Lengths are in bytes. Setting this for each read instead would load the user's locale again each time.
_astra_has_locale=${"$"}{LC_ALL+yes} _astra_locale=$LC_ALL
LC_ALL=C
# Without it, every bash asks the user database for one.
export SHELL

_astra_record() { printf '%s %s %s\n' "$_astra_key" "$1" "$2"; }

_astra_exec() { exec -a bash "$BASH" "$@"; }
# Bash 3.2 ignores SIGINT and SIGQUIT in a process substitution, and no bash can undo that.
if [ "$BASH_VERSINFO" -lt 4 ] && [ -x /usr/bin/perl ]; then
  _astra_exec() {
    PERL_BADLANG=0 exec /usr/bin/perl -e '$SIG{INT} = $SIG{QUIT} = "DEFAULT"; $b = shift; exec $b "bash", @ARGV' "$BASH" "$@"
  }
fi

# The text stays off the command line, where it would be limited in size and "pkill -f" would match its own shell.
_astra_bash() {
  # Opened anew, so that a command that makes its output non-blocking cannot have the last record dropped.
  exec >/dev/fd/1
  exec 2>&1 4<&- 5>&- 6>&-
  cd -- "$_astra_cwd" || exit
  unset OLDPWD
  $_astra_prepare
  [ -z "$_astra_has_locale" ] || LC_ALL=$_astra_locale
  # Every submission is an echo, and that builtin shows nothing of this shell.
  [[ $_astra_program != echo ]] || { eval "$_astra_text"; exit; }
  # Other builtins and functions are not hashed, and get a fresh bash.
  if [[ $_astra_program ]] && hash "$_astra_program" 2>&-; then
    _astra_a=${"$"}{BASH_CMDS[$_astra_program]}
    [[ -s $_astra_a ]] && SHLVL=$((SHLVL + 1)) && eval '_=$_astra_a exec' "$_astra_text"
  fi
  if [ "$_astra_bytes" -lt 32768 ]; then
    export ASTRA_COMMAND="$_astra_text"
    _astra_exec -c 'export -n ASTRA_COMMAND; eval -- "$ASTRA_COMMAND"' bash
  fi
  exec 3< <(printf %s "$_astra_text")
  _astra_exec -c "ASTRA_COMMAND=\$($_astra_cat <&3); exec 3<&-; "'eval -- "$ASTRA_COMMAND"' bash
}

# A simple command has no bash to print "Killed" for it. Our wait prints that to descriptor 6, and it is passed on.
_astra_wait() {
  [[ $_astra_program ]] || { wait $_astra_job; return; }
  wait $_astra_job 2>&6
  local status=$? line
  while ((status > 128)) && read -t 0 -u 6 && read -r -u 6 line; do
    [[ $line =~ :\ (\ *$_astra_job\ .*)_astra_bash ]] && echo "bash: line 1: ${"$"}{BASH_REMATCH[1]}$_astra_text" >&5
  done
  return $status
}

# Job control gives the command a process group of its own, and leaves its SIGINT alone.
_astra_runner() {
  exec </dev/null 2>/dev/null 5>&1
  set -m
  _astra_bash &
  set +m
  _astra_job=$!
  _astra_record pid $_astra_job
  _astra_wait
  _astra_record exit $?
}

# For a simple command: in a process substitution, bash would not name the signal that killed its program.
_astra_start_runner() {
  _astra_runner >&5 &
  _astra_parent=$!
  disown
  _astra_record piped 0
}

# No command can kill or stop a sandbox's process 1, so that needs no runner. While it waits, only a signal reaches it.
# A signal can cost bash the exit code, so none is sent but to stop the command: USR2 kills it, and USR1
# only ends the wait, so that requests are read again.
_astra_run_and_wait() {
  set -m
  _astra_bash </dev/null >&5 &
  set +m
  _astra_job=$!
  trap 'kill -KILL -- -$_astra_job; wait $_astra_job' USR2
  trap : USR1
  _astra_record waiting $_astra_job
  _astra_wait
  _astra_record exit $? >&5
  trap - USR1 USR2
}

_astra_start_relay() { LC_ALL=C "$_astra_cat" <&4 4<&- & _astra_relay=$!; }

# A relay ends by itself once the pipe has no writer. Without one, such a pipe is ready and has nothing to read.
_astra_is_still_written() {
  if [ -n "$_astra_relay" ]; then
    kill -KILL $_astra_relay && { wait $_astra_relay; true; }
  else
    ! read -t 0 -u 4 || read -r -d '' -n 1 -u 4 _astra_a
  fi
}

# A zombie counts for "kill", and in a container it may never be collected.
_astra_group_runs() {
  kill -0 -- "-$1" || return
  [ -e /proc/self/stat ] || return 0
  for _astra_a in /proc/[0-9]*/stat; do
    read -r _astra_a <"$_astra_a" && [[ $_astra_a =~ \)\ [^Z]\ [0-9]+\ $1\  ]] && return
  done
  return 1
}

# A descriptor that Astra inherited would lead out of a sandbox.
for _astra_a in /dev/fd/*; do
  _astra_a=${"$"}{_astra_a##*/}
  case $_astra_a in [012] | *[!0-9]*) ;; *) eval "exec $_astra_a>&-" ;; esac
done

exec 2>/dev/null
# From bash 5.1 a here-string is a pipe. Astra taps only a helper whose pipe it can open now.
case $BASH_VERSION in [1-4].* | 5.0.*) ;; *) exec 4<<<''; exec 6<>/dev/fd/4 ;; esac
printf 'ready\n'
while read -r _astra_verb _astra_a _astra_bytes _astra_prepare _astra_program; do
  case $_astra_verb in
  run | tap)
    _astra_key=$_astra_a _astra_relay=
    IFS= read -r -d '' $_astra_exactly "$_astra_bytes" _astra_text || break
    _astra_record start 0
    if [[ "$_astra_verb $$" = "tap 1" || $_astra_program ]]; then
      exec 4<<<''; read -r -u 4 _astra_a
      exec 5>/dev/fd/4
      if [ $$ = 1 ]; then _astra_run_and_wait; else _astra_start_runner; fi
      exec 5>&-
    else
      exec 4< <(_astra_runner)
      _astra_parent=$!
      if [ "$_astra_verb" = tap ]; then _astra_record piped 0; else _astra_start_relay; fi
    fi
    _astra_text= ;;
  check)
    [ -z "$_astra_relay" ] || kill -CONT $_astra_relay || _astra_start_relay
    kill -CONT $_astra_parent || _astra_record gone 0 ;;
  define)
    IFS= read -r -d '' $_astra_exactly "$_astra_bytes" _astra_text || break
    eval "$_astra_text" ;;
  term) kill -TERM -- "-$_astra_a"; kill -CONT -- "-$_astra_a" ;;
  look) _astra_group_runs "$_astra_a"; _astra_record group $? ;;
  kill) kill -KILL -- "-$_astra_a" ;;
  release)
    if _astra_is_still_written; then "$_astra_cat" <&4 4<&- >/dev/null & fi
    exec 4<&- ;;
  esac
done
# Astra is gone. In a sandbox this is process 1, whose exit ends everything.
[ $$ = 1 ] || kill -KILL 0
`;

export function helperArguments(cwd: string): string[] {
  return scriptArguments(HELPER_SCRIPT, "bash", path.resolve(cwd));
}
