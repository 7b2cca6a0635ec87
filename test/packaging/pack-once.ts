import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

export default function packOnce({ provide }) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "astra-tarballs-"));
  const script = fileURLToPath(new URL("../../scripts/pack.mjs", import.meta.url));
  execFileSync(process.execPath, [script, folder], { stdio: ["ignore", "ignore", "inherit"] });
  provide("tarballs", folder);
  return () => fs.rmSync(folder, { recursive: true, force: true });
}
