// Bundles the pages' script and styles into dist/assets.js, a plain module that a bundler can follow.
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const here = fileURLToPath(new URL(".", import.meta.url));
const ENTRIES = {
  reportScript: "browser/main.tsx",
  reportStyle: "styles/report.css",
  runStyle: "styles/run-page.css",
  standaloneStyle: "styles/standalone.css",
};

let module = "";
for (const [name, entry] of Object.entries(ENTRIES)) {
  const { outputFiles } = await build({
    absWorkingDir: here,
    entryPoints: [entry],
    bundle: true,
    minify: true,
    write: false,
    target: ["chrome111", "firefox121", "safari16.4"],
    logLevel: "warning",
  });
  module += `export const ${name} = ${JSON.stringify(outputFiles[0].text.trim())};\n`;
}

// Renamed into place, so that a process that is loading it never finds half a file.
const file = join(here, "dist/assets.js");
mkdirSync(join(here, "dist"), { recursive: true });
writeFileSync(`${file}.${process.pid}`, module);
renameSync(`${file}.${process.pid}`, file);
