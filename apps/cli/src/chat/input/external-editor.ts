import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

/** The text as the user's editor saved it, or null if the editor failed. */
export async function editExternally(text: string): Promise<string | null> {
  const dir = fs.mkdtempSync(path.join(os.tmpdir(), "astra-edit-"));
  const file = path.join(dir, "command.sh");
  const editor = process.env.VISUAL || process.env.EDITOR || "vi";
  try {
    fs.writeFileSync(file, `${text}\n`);
    // Through a shell, as git does it, since the setting often has flags: `code --wait`.
    const [exitCode] = await once(spawn("sh", ["-c", `${editor} "$1"`, "sh", file], { stdio: "inherit" }), "exit");
    return exitCode === 0 ? fs.readFileSync(file, "utf8").replace(/\n$/, "") : null;
  } catch {
    return null;
  } finally {
    fs.rmSync(dir, { recursive: true, force: true });
  }
}
