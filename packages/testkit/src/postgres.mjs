// A throwaway PostgreSQL on loopback. It is plain JavaScript because a benchmark runs it too, with no build.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import { promisify } from "node:util";

const DEBIAN = "/usr/lib/postgresql";
const NOBODY = 65534;
const run = promisify(execFile);

/** It needs escaping in a URL, so that a leak can show in either spelling. */
export const PASSWORD = "s3cret/p@ss word";

/** Debian keeps the server off PATH. */
export function initdbName() {
  const versions = fs.existsSync(DEBIAN) ? fs.readdirSync(DEBIAN).sort((a, b) => b - a) : [];
  return versions.map((version) => `${DEBIAN}/${version}/bin/initdb`).find(fs.existsSync) ?? "initdb";
}

async function freePort() {
  const server = net.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

export async function startPostgres(initdb = initdbName()) {
  const program = (name) => (path.isAbsolute(initdb) ? path.join(path.dirname(fs.realpathSync(initdb)), name) : name);
  const dir = fs.mkdtempSync(path.join(os.tmpdir(), "astra-postgres-"));
  // The server refuses to run as root.
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) fs.chownSync(dir, NOBODY, NOBODY);
  const options = { ...user, cwd: dir, env: { PATH: process.env.PATH, LC_ALL: "C" } };
  fs.writeFileSync(path.join(dir, "password"), PASSWORD, { mode: 0o644 });
  await run(initdb, "-D data -U astra -A scram-sha-256 --pwfile password -E UTF8 --no-sync".split(" "), options);
  const port = await freePort();
  const urlOf = (database) => `postgres://astra:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}/${database}`;
  let server;
  let databases = 0;

  const postgres = {
    async start() {
      const args = ["-D", "data", "-h", "127.0.0.1", "-p", `${port}`, "-k", "", "-c", "fsync=off"];
      server = spawn(program("postgres"), args, { ...options, stdio: ["ignore", "ignore", "pipe"] });
      let log = "";
      await new Promise((resolve, reject) => {
        server.stderr.on("data", (text) => {
          log += text;
          if (log.includes("ready to accept connections")) resolve();
        });
        server.on("exit", () => reject(new Error(`PostgreSQL did not start:\n${log}`)));
      });
    },
    /** As a crash does: no checkpoint, and recovery at the next start. */
    async crash() {
      if (server.kill("SIGQUIT")) await once(server, "exit");
    },
    async sql(url, text) {
      return (await run(program("psql"), ["-XAt", "-c", text, url], { maxBuffer: 2 ** 26 })).stdout.trim();
    },
    /** The URL of a new, empty database. */
    async database() {
      const name = `queue${++databases}`;
      await postgres.sql(urlOf("postgres"), `CREATE DATABASE ${name}`);
      return urlOf(name);
    },
    async remove() {
      await postgres.crash();
      fs.rmSync(dir, { recursive: true, force: true });
    },
  };
  await postgres.start();
  return postgres;
}
