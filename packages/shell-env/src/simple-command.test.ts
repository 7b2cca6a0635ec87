import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { tempDir } from "@astra/testkit";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { sandboxFor, testShell } from "../test/sandboxes.js";
import { programOf } from "./simple-command.js";

test.each([
  ["ls -la src/", "ls"],
  [`grep -rn "a b;" --include='*.{c,h}' .`, "grep"],
  ["python3.11 -m pytest", "python3.11"],
  ...[
    "a=b ls",
    "./run",
    "ls *",
    "ls ~",
    "ls $x",
    'ls "$x"',
    'ls "\\"',
    "ls\nls",
    "ls # x",
    "ls; ls",
    "ls >x",
    "ls {a,b}",
  ].map((command) => [command, undefined]),
  ...["time ls", "setsid sleep 1", "", `ls ${"a".repeat(5000)}`].map((command) => [command, undefined]),
])("the program of %j is %s", (command, program) => {
  expect(programOf(command)).toBe(program);
});

test("bash expands nothing in a command that is taken for simple", () => {
  const piece = fc.constantFrom(..."ab-=/   '\"'\"$`\\*?[]{},~!#;&|<>()\t\n", "HOME");
  const texts = fc.sample(fc.string({ unit: piece, minLength: 1, maxLength: 8 }), { seed: 7, numRuns: 20_000 });
  const simple = texts.filter((text) => programOf(`show ${text}`));
  const input = `show() { printf %s "$@"; echo; }\n${simple.map((text) => `show ${text}\n`).join("")}`;
  const shown = execFileSync("bash", { input, cwd: tempDir({ a: "" }), encoding: "utf8" });
  expect(simple.length).toBeGreaterThan(500);
  expect(shown.split("\n").slice(0, -1)).toEqual(simple.map((text) => text.replace(/'(.*?)'|"(.*?)"| /g, "$1$2")));
});

describe.skipIf(process.platform !== "linux").for(["none", "bubblewrap"])("with the sandbox %s", (kind) => {
  async function open(context, variables = {}) {
    const cwd = tempDir({
      "bin/no-first-line": 'echo "$0" $# "$_astra_key"; exit 3\n',
      "bin/locked": "",
      "bin/empty": "",
      "bin/stale": "#!/no/python\n",
    });
    for (const name of ["no-first-line", "stale", "empty"]) fs.chmodSync(`${cwd}/bin/${name}`, 0o755);
    const sandbox = await sandboxFor(context, kind);
    const shell = await testShell({ cwd, sandbox, variables: { PATH: `${cwd}/bin:/usr/bin:/bin`, ...variables } });
    return (command, more = {}) => shell.run(command, { forModel: true, ...more });
  }

  test("a simple command has no bash of its own", async (context) => {
    const ask = await open(context);
    context.skip(/^([1-4]|5\.0)\./.test((await ask("echo $BASH_VERSION")).output), "it needs bash 5.1 or later");
    const leadsItsGroup = async (command) => /^(\d+) \S+ \S \d+ \1 /.test((await ask(command)).output);
    expect(await leadsItsGroup("cat /proc/self/stat")).toBe(true);
    expect(await leadsItsGroup("cat /proc/self/stat;")).toBe(false);
  });

  test.for([
    "env",
    "ls /proc/self/fd",
    "grep -E '^(Sig[BIC]|Umask)' /proc/self/status",
    "cat",
    "ls nothing",
    `echo -e 'a\\tb'  "c  d"`,
    "printf '%q' 'a b'",
    "declare -F",
    "exit 7",
    "no-such-program",
    "locked",
    "no-first-line a b",
    "sh -c 'echo before; kill -SEGV $$'",
    "sh -c 'kill -KILL $$'",
    "sh -c 'exit 139'",
    "setsid sh -c 'sleep 0.1; echo waited'",
    "nohup setsid sh -c 'sleep 0.1; exit 3'",
    "echo -e '\\u00e9'",
    "empty",
    "str_replace",
  ])("%s gives what it gives in a fresh bash", async (command, context) => {
    const ask = await open(context, command === "env" ? { LC_ALL: "C.UTF-8" } : { LANG: "C.UTF-8" });
    const seen = async (text) => {
      const { output, ...rest } = await ask(text);
      const lines = output.replace(/: +\d+ /, ": PID ").split("\n");
      return { ...rest, lines: lines.sort() };
    };
    expect(await seen(command)).toEqual(await seen(`${command};`));
  });

  test.for(["grep SigIgn /proc/self/status", "grep SigIgn /proc/self/status;"])(
    "%s shows that SIGINT and SIGQUIT get through",
    async (command, context) => {
      const ask = await open(context);
      expect((await ask(command)).output).toMatch(/^SigIgn:\s+[0-9a-f]*0\n$/);
    },
  );

  test("a program whose interpreter is gone is named", async (context) => {
    const ask = await open(context);
    const output = expect.stringMatching(/bin\/stale: .*(required file not found|bad interpreter)/);
    expect(await ask("stale")).toMatchObject({ exitCode: (await ask("stale;")).exitCode, output });
  });

  test("an exported function still comes before a program", async (context) => {
    const ask = await open(context, { "BASH_FUNC_ls%%": "() { echo mine; }" });
    expect((await ask("ls")).output).toBe("mine\n");
  });

  test("one that had to be killed leaves no word in the next one's output", async (context) => {
    const ask = await open(context);
    const stop = new AbortController();
    const stubborn = `sh -c 'trap "" TERM; echo up; sleep 50'`;
    expect((await ask(stubborn, { signal: stop.signal, onOutput: () => stop.abort() })).ending).toBe("aborted");
    expect(await ask("sh -c 'exit 137'")).toMatchObject({ exitCode: 137, output: "" });
  });
});
