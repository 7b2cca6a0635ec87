// A difference here is a change to what users were promised. If it breaks nobody, accept it with `npm run record`.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { tempDir } from "@astra/testkit";
import { CompilerState, Extractor, ExtractorConfig } from "@microsoft/api-extractor";
import { afterAll, beforeAll, expect, test } from "vitest";
import { LIBRARIES, manifestOf, ROOT, read, run } from "./user.js";

const ENTRIES = LIBRARIES.flatMap((library) =>
  Object.entries(manifestOf(library).exports)
    .filter(([entry]) => !entry.startsWith("./internal"))
    .map(([entry, { types }]) => ({ name: path.join(library, entry), library, types: path.join(library, types) })),
);

const copies = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "astra-api-")));
afterAll(() => fs.rmSync(copies, { recursive: true }));

// Each library's declarations, without the members that are marked as internal.
beforeAll(async () => {
  for (const library of LIBRARIES) {
    const [dir, copy] = [path.join(ROOT, "packages", library), path.join(copies, library)];
    const flags = ["--emitDeclarationOnly", "--noCheck", "--stripInternal"];
    await run(dir, [path.join(ROOT, "node_modules/.bin/tsc"), ...flags, "--outDir", path.join(copy, "dist")]);
    fs.copyFileSync(path.join(dir, "package.json"), path.join(copy, "package.json"));
    fs.symlinkSync(path.join(dir, "node_modules"), path.join(copy, "node_modules"));
  }
  fs.symlinkSync(path.join(ROOT, "node_modules"), path.join(copies, "node_modules"));
});

let compilerState;

function extract(entry) {
  const [dir, types] = [path.join(copies, entry.library), path.join(copies, entry.types)];
  const out = tempDir();
  const compilerOptions = {
    module: "nodenext",
    target: "es2023",
    lib: ["es2023"],
    strict: true,
    skipLibCheck: true,
    types: ["node"],
  };
  const config = ExtractorConfig.prepare({
    configObjectFullPath: undefined,
    packageJsonFullPath: path.join(dir, "package.json"),
    configObject: {
      projectFolder: dir,
      mainEntryPointFilePath: types,
      newlineKind: "lf",
      compiler: { overrideTsconfig: { compilerOptions, files: [types] } },
      apiReport: {
        enabled: true,
        reportFileName: "report",
        reportFolder: out,
        reportTempFolder: path.join(out, "temp"),
        includeForgottenExports: true,
      },
      messages: { extractorMessageReporting: { "ae-forgotten-export": { logLevel: "warning" } } },
    },
  });
  compilerState ??= CompilerState.create(config, {
    additionalEntryPoints: ENTRIES.map((other) => path.join(copies, other.types)),
  });
  const unexported = [];
  const messageCallback = (message) => {
    message.handled = true;
    if (message.messageId === "ae-forgotten-export") unexported.push(/"(.*?)"/.exec(message.text)[1]);
  };
  Extractor.invoke(config, { compilerState, localBuild: true, messageCallback });
  const [, report] = /```ts\n(.*)```/s.exec(read(out, "report.api.md"));
  const undocumented = [...report.matchAll(/^\/\/ @public \(undocumented\)\nexport \w+ (\w+)/gm)].map(
    ([, name]) => name,
  );
  const withoutComments = report.replace(/^ *(\/\/.*|\/\*[\s\S]*?\*\/)\n/gm, "");
  return { declarations: `${withoutComments.trim()}\n`, unexported, undocumented };
}

const recordOf = ({ name }) => `${name.replace("/", "-")}.txt`;

test("no recorded entry point is gone", () => {
  expect(ENTRIES.map(recordOf)).toEqual(expect.arrayContaining(fs.readdirSync(path.join(ROOT, "test/packaging/api"))));
});

test.each(ENTRIES)("the API of $name is as recorded, documented, and whole without internals", async (entry) => {
  const { declarations, unexported, undocumented } = extract(entry);
  await expect(declarations).toMatchFileSnapshot(`api/${recordOf(entry)}`);
  // A schema that only stands behind an inferred type is no type.
  expect(unexported.filter((name) => /^[A-Z][a-z]/.test(name))).toEqual([]);
  expect(declarations).not.toMatch(/@astra\/[\w-]+\/internal/);
  expect(undocumented).toEqual([]);
});
