// Runs before each test file: no test may see the user's gateway or touch their Astra home.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { afterAll } from "vitest";

for (const name of Object.keys(process.env)) {
  if (/^(ASTRA|OPENAI)_/.test(name)) delete process.env[name];
}
const home = fs.mkdtempSync(path.join(os.tmpdir(), "astra-test-home-"));
process.env.ASTRA_HOME = home;
afterAll(() => fs.rmSync(home, { recursive: true, force: true }));
