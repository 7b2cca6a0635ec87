import { spawn } from "node:child_process";
import net from "node:net";
import type { Launch } from "../helper.js";

/** A socket stays in the network namespace where it was made, so a child makes one there and hands it over. */
export const HAND_OVER_ARGUMENTS = [
  "-e",
  'const server = require("net").createServer().listen(0, "127.0.0.1", () => process.send("", server, () => process.exit()))',
];

/** Resolves once the child has gone, so that it cannot accept a connection itself. */
export function receiveServer({ program, args, env }: Launch): Promise<net.Server> {
  const child = spawn(program, args, { cwd: "/", env, detached: true, stdio: ["ignore", "ignore", "pipe", "ipc"] });
  return new Promise((resolve, reject) => {
    let server: net.Server | undefined;
    let complaint = "";
    child.on("error", reject);
    child.stderr?.on("data", (chunk) => {
      complaint += chunk;
    });
    child.on("message", (_message, handle) => {
      if (handle instanceof net.Server) server = handle;
    });
    child.on("close", () => {
      if (server) resolve(server);
      else reject(new Error(`No server could be opened on the private loopback: ${complaint.trim()}`));
    });
  });
}
