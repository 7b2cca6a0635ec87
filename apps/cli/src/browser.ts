import { spawn } from "node:child_process";
import { once } from "node:events";
import { pathToFileURL } from "node:url";
import { tell, warningLine } from "./terminal/text.js";

/** Hands a file to `BROWSER`, or to the desktop. Where there is neither, it says what to open. */
export async function openInBrowser(file: string): Promise<void> {
  const url = pathToFileURL(file).href;
  const opener = process.env.BROWSER || (process.platform === "darwin" ? "open" : "xdg-open");
  const child = spawn(opener, [url], { stdio: "ignore", detached: true });
  try {
    await once(child, "spawn");
    child.unref();
  } catch {
    tell(warningLine(`${opener} could not be started. Open ${url} yourself, or set BROWSER`));
  }
}
