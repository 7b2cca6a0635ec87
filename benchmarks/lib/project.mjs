import fs from "node:fs";
import path from "node:path";

/** Writes an Astra project and returns the folder of its workspace. `tables` is more TOML. */
export function writeProject(dir, { id, task, tables = "" }) {
  const workspace = path.join(dir, "workspace");
  for (const folder of [workspace, path.join(dir, ".astra")]) fs.mkdirSync(folder, { recursive: true });
  const toml = `[project]\nid = "${id}"\nversion = 1\nworkspace = "workspace"\n\n${tables}`;
  fs.writeFileSync(path.join(dir, ".astra/project.toml"), toml);
  fs.writeFileSync(path.join(dir, "instruction.md"), `${task}\n`);
  fs.writeFileSync(path.join(workspace, "README.md"), "A workspace.\n");
  return workspace;
}
