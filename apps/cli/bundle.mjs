// Bundles the command into one folder: `node bundle.mjs [FOLDER]`. Commands are split off, so that each loads only what it uses.
import { chmodSync, rmSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const here = fileURLToPath(new URL(".", import.meta.url));
const outdir = resolve(process.argv[2] ?? join(here, "dist"));

rmSync(join(outdir, "chunks"), { recursive: true, force: true });
await build({
  absWorkingDir: here,
  entryPoints: ["src/astra.ts"],
  outdir,
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  conditions: ["astra-source"],
  minifyWhitespace: true,
  minifySyntax: true,
  logLevel: "warning",
  // Bundled CommonJS packages call `require` for Node's own modules.
  banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
});
await writeFile(join(outdir, "package.json"), '{ "type": "module" }\n');
chmodSync(join(outdir, "astra.js"), 0o755);
