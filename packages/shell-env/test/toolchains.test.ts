import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { type Files, needProgram, tempDir } from "@astra/testkit";
import { expect, type TestContext, test } from "vitest";
import { resolveSandbox, type ShellOptions } from "../src/index.js";
import { settingsFor, testShell } from "./sandboxes.js";

/** A program that prints a file of its installation. */
const prints = (file: string) => `#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/${file}"\n`;

function homeWith(files: Files, links: Record<string, string> = {}): string {
  const home = tempDir(files);
  for (const [name, content] of Object.entries(files)) {
    if (String(content).startsWith("#!")) fs.chmodSync(path.join(home, name), 0o755);
  }
  for (const [name, target] of Object.entries(links)) {
    fs.mkdirSync(path.dirname(path.join(home, name)), { recursive: true });
    fs.symlinkSync(target, path.join(home, name));
  }
  return home;
}

async function shellIn(
  context: TestContext,
  home: string,
  onPath: string[],
  options: Partial<ShellOptions> = {},
  mounts: string[] = [],
) {
  const PATH = [...onPath.map((folder) => path.resolve(home, folder)), process.env.PATH].join(":");
  const env = { PATH, HOME: home, PYENV_ROOT: process.env.PYENV_ROOT };
  const sandbox = await resolveSandbox(settingsFor(context, "bubblewrap", { mounts }), { env });
  return testShell({ env, sandbox, ...options });
}

test("toolchains under the home work, and nothing beside them shows", async (context) => {
  const home = homeWith(
    {
      ".pyenv/shims/snake": '#!/bin/sh\ncat "$HOME/.pyenv/versions/3/name"\n',
      ".pyenv/versions/3/name": "pyenv\n",
      ".pyenv/pyenv.d/exec/pip-rehash.bash": "exit 1",
      ".nvm/versions/node/v1/bin/nodule": prints("../include/node/name"),
      ".nvm/versions/node/v1/include/node/name": "nvm\n",
      ".nvm/versions/node/v1/etc/npmrc": "SECRET",
      ".cargo/bin/rusty": '#!/bin/sh\ncat "$HOME/.rustup/name" && mkdir "$HOME/.cargo/registry"\n',
      ".cargo/credentials.toml": "SECRET",
      ".rustup/name": "rustup\n",
      "conda/bin/boa": prints("../conda-meta/name"),
      "conda/conda-meta/name": "conda\n",
      "conda/.condarc": "SECRET",
      ".local/share/pipx/venvs/tool/bin/tool": prints("../pyvenv.cfg"),
      ".local/share/pipx/venvs/tool/pyvenv.cfg": "pipx\n",
      ".local/share/keyrings/login": "SECRET",
      "sdk/v2/bin/kit": prints("../lib/name"),
      "sdk/v2/lib/name": "sdk\n",
      "sdk/v2/notes": "SECRET",
      "bin/own": "#!/bin/sh\necho own\n",
      "bin/.env": "SECRET",
      "lib/diary": "SECRET",
      ".ssh/id": "SECRET",
      ".astra/config.json": "SECRET",
      ".npmrc": "registry=https://mirror.test/npm\n//mirror.test/:_authToken=SECRET\n",
    },
    { ".local/bin/tool": "../share/pipx/venvs/tool/bin/tool", "sdk/current": "v2", "bin/key": "../.ssh/id" },
  );
  const onPath = [
    ".pyenv/shims",
    ".nvm/versions/node/v1/bin",
    ".cargo/bin",
    "conda/bin",
    ".local/bin",
    "sdk/current/bin",
    "bin",
  ];
  const shell = await shellIn(context, home, [...onPath, ".", "..", "/"]);
  expect(await shell.output("snake; nodule; rusty; boa; tool; kit; own")).toBe(
    "pyenv\nnvm\nrustup\nconda\npipx\nsdk\nown\n",
  );
  expect(await shell.output("grep -Rls SECRET ~")).toBe("");
  expect(await shell.output("cat ~/.npmrc")).toBe("registry=https://mirror.test/npm\n");
  expect(await shell.output("ls ~/.pyenv/pyenv.d/exec")).toBe("");
  await shell.run("echo >> ~/.pyenv/shims/snake; touch ~/.pyenv/shims/new ~/.cargo/bin/new ~/conda/new");
  const made = [".pyenv/shims/new", ".cargo/bin/new", ".cargo/registry", "conda/new"];
  expect(made.filter((name) => fs.existsSync(path.join(home, name)))).toEqual([]);
  expect(fs.readFileSync(`${home}/.pyenv/shims/snake`, "utf8")).not.toContain("\n\n");
});

test("PATH opens no hidden folder, except for a virtual environment in it", async (context) => {
  const home = homeWith({
    "suite/answer": "SECRET",
    "suite/task/verifier/bin/grade": "#!/bin/sh\n# SECRET\n",
    "suite/task/verifier/lib/cases": "SECRET",
    "suite/.venv/bin/tester": prints("../pyvenv.cfg"),
    "suite/.venv/pyvenv.cfg": "venv\n",
    "tools/run": "#!/bin/sh\necho tools\n",
    "tools/results/other": "SECRET",
  });
  const access = { hidden: [`${home}/suite`, `${home}/tools/results`] };
  const shell = await shellIn(context, home, ["suite", "suite/task/verifier/bin", "suite/.venv/bin", "tools"], {
    access,
  });
  expect(await shell.output("tester; run; grep -Rls SECRET ~")).toBe("venv\ntools\n");
});

test("a toolchain inside the workspace can be changed", async (context) => {
  const home = homeWith({ "app/.venv/pyvenv.cfg": "", "app/.venv/bin/old": "", "app/node_modules/.bin/old": "" });
  const shell = await shellIn(context, home, ["app/.venv/bin", "app/node_modules/.bin"], { cwd: `${home}/app` });
  expect((await shell.run("touch .venv/bin/new && rm -r node_modules")).exitCode).toBe(0);
});

test("a home under git keeps its toolchains and loses its history", async (context) => {
  const home = homeWith({ "bin/own": "#!/bin/sh\necho own\n", "task/answer": "SECRET", ".git/packed": "SECRET" });
  const shell = await shellIn(context, home, ["bin"], { access: { hidden: [`${home}/task`] } }, [home]);
  expect(await shell.output("own; grep -Rls SECRET ~")).toBe("own\n");
});

test("hiding the home or /tmp leaves the private ones and the toolchains", async (context) => {
  const home = homeWith({ "bin/own": "#!/bin/sh\necho own\n", answer: "SECRET" });
  const shell = await shellIn(context, home, ["bin"], { access: { hidden: [home, "/tmp"] } });
  expect(await shell.output("touch ~/a /tmp/a; own; grep -Rls SECRET ~")).toBe("own\n");
});

test("mounting the home shows no login, unless the mount names it", async (context) => {
  const home = homeWith({
    notes: "notes\n",
    ".ssh/id": "SECRET",
    ".npmrc": "SECRET",
    ".aws/config": "named\n",
    ".astra/x": "SECRET",
  });
  const shell = await shellIn(context, home, [], {}, [home, `${home}/.aws`]);
  expect((await shell.output("grep -rhs '' ~ | sort")).trim()).toBe("named\nnotes");
});

test("Python sees the user's packages, and a later shell what an earlier one installed", async (context) => {
  const python = needProgram(context, "python3");
  const site = execFileSync(python, ["-c", "import site; print(site.getusersitepackages())"], {
    env: { ...process.env, PYTHONUSERBASE: "/.local" },
    encoding: "utf8",
  }).trim();
  const inVenv =
    execFileSync(python, ["-c", "import site; print(site.ENABLE_USER_SITE)"], { encoding: "utf8" }) !== "True\n";
  if (inVenv) context.skip("this Python has no user packages");
  const home = homeWith({ [`${site}/mine.py`]: "print('mine')" });
  expect(await (await shellIn(context, home, [])).output("python3 -c 'import mine'")).toBe("mine\n");
  const installs = tempDir();
  await (await shellIn(context, home, [], { installs })).run(
    `echo "print('new')" > "$(python3 -m site --user-site)/new.py"`,
  );
  expect(await (await shellIn(context, home, [], { installs })).output("python3 -c 'import mine, new'")).toBe(
    "mine\nnew\n",
  );
  expect(fs.readdirSync(path.join(home, site))).toEqual(["mine.py"]);
});

test("what hides a folder cannot be unmounted, and the system's private files are empty", async (context) => {
  const home = homeWith({ "shown/hidden/file": "SECRET" });
  const shell = await shellIn(context, home, [], { access: { hidden: [`${home}/shown/hidden`] } }, [`${home}/shown`]);
  const attempt = "umount ~/shown/hidden; cat ~/shown/hidden/file";
  expect(await shell.output(`${attempt}; unshare -Urm sh -c '${attempt}'`)).not.toContain("SECRET");
  expect((await shell.run("test -s /etc/shadow && test -r /etc/shadow")).exitCode).toBe(1);
});
