import fs from "node:fs";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";

const PACKAGES = fileURLToPath(new URL("../packages", import.meta.url));
const MAY_IMPORT = {
  contract: [],
  project: ["contract"],
  gateway: ["contract"],
  "shell-env": ["contract"],
  "agent-core": ["contract"],
  ledger: ["contract"],
  verifier: ["contract", "shell-env"],
  report: ["contract"],
  import: ["contract", "project"],
  bench: ["agent-core", "contract", "gateway", "ledger", "project", "report", "shell-env", "verifier"],
  cluster: ["bench", "contract"],
};

function sourcesOf(name) {
  const files = fs.readdirSync(`${PACKAGES}/${name}/src`, { recursive: true });
  const sources = files.filter((file) => /\.tsx?$/.test(file) && !/\.test\.|testing/.test(file));
  return sources.map((file) => ({ file, text: fs.readFileSync(`${PACKAGES}/${name}/src/${file}`, "utf8") }));
}

test("every library has its place in the table", () => {
  expect(fs.readdirSync(PACKAGES).sort()).toEqual([...Object.keys(MAY_IMPORT), "testkit"].sort());
});

describe.each(Object.entries(MAY_IMPORT))("@astra/%s", (name, allowed) => {
  test("depends on and imports only what it may", () => {
    const { dependencies = {} } = JSON.parse(fs.readFileSync(`${PACKAGES}/${name}/package.json`, "utf8"));
    const declared = Object.keys(dependencies).flatMap((dependency) => /^@astra\/(.*)/.exec(dependency)?.[1] ?? []);
    const imported = sourcesOf(name).flatMap(({ text }) =>
      [...text.matchAll(/(?:from |import\()"@astra\/([\w-]+)/g)].map(([, found]) => found),
    );
    expect(declared.filter((dependency) => !allowed.includes(dependency))).toEqual([]);
    expect(imported.filter((dependency) => !declared.includes(dependency))).toEqual([]);
  });

  test("never prints, exits or handles a signal", () => {
    const offends = /^\s*(?:await |return )?process\.(?:exit\(|std(?:out|err)\.write|on(?:ce)?\("SIG)/m;
    expect(sourcesOf(name).flatMap(({ file, text }) => (offends.test(text) ? [file] : []))).toEqual([]);
  });
});
