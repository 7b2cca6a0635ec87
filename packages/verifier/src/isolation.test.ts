import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { resolveSandbox } from "@astra/shell-env";
import { needProgram, tempDir, writeFiles } from "@astra/testkit";
import { describe, expect, test } from "vitest";
import { sandboxFor, settingsFor } from "../../shell-env/test/sandboxes.js";
import { bash, inCopy, PASS, REPORT, verdict, world } from "../test/fixture.js";

const NODE = `"${process.execPath}"`;
const SERVER = `require("http").createServer((request, response) => response.end("served")).listen(process.env.PORT, "127.0.0.1")`;
const SERVICE = { startCommand: `${NODE} server.js`, readinessUrl: "http://127.0.0.1:{{port}}/ready" };
const ASK = `${NODE} -e 'fetch("http://127.0.0.1:" + process.env.PORT).then((r) => r.text()).then(console.log)' | grep served`;
const SECRETS = { "verifier/expected": "SECRET-verifier\n", "solution/answer": "SECRET-solution\n" };

async function outsideServer(context) {
  const server = http.createServer((_request, response) => response.end("served")).listen(0, "127.0.0.1");
  context.onTestFinished(() => void server.close());
  await once(server, "listening");
  return server.address().port;
}

describe.for(["bubblewrap", "container"])("in %s", (kind) => {
  test("the verifier reads the project, less the solution and its history, and writes only its copy and report", async (context) => {
    const { dir, projectDir, candidateDir, verify } = world({ project: SECRETS, candidate: { file: "" } });
    writeFiles(dir, { "suite/other/solution/answer": "SECRET-other", "out/run-02/workspace/file": "SECRET-run" });
    writeFiles(projectDir, { ".git/packed": "SECRET-history" });
    const before = fs.readdirSync(dir, { recursive: true });
    const command = `grep -rhs SECRET ${dir}; touch new verifier/new ../new "${candidateDir}/new"; touch "$ASTRA_CANDIDATE_DIR/new" && ${PASS}`;
    const result = await verify({ command }, { sandbox: await sandboxFor(context, kind, { mounts: [dir] }) });
    expect(verdict(result)).toBe("passed");
    expect(result.log.match(/SECRET-\w+/g)).toEqual(["SECRET-verifier"]);
    expect(fs.readdirSync(dir, { recursive: true })).toEqual(before);
  });

  test("setup and the service reach neither the verifier's files nor its report", async (context) => {
    const { dir, verify } = world({ project: SECRETS, candidate: { "server.js": SERVER } });
    const forge = `for d in ../../report-* /proc/*/root$PWD/../../report-*; do echo '{"schemaVersion":1,"score":{"percentage":100}}' > $d/verifier-report.json; done 2>/dev/null`;
    const look = `grep -rhs SECRET ${dir}; cat /proc/*/cwd/verifier/expected`;
    const startCommand = `{ until [ -e go ]; do sleep 0.02; done; ${look}; ${forge}; touch tried; } & ${SERVICE.startCommand}`;
    const command = 'touch "$ASTRA_CANDIDATE_DIR/go"; until [ -e "$ASTRA_CANDIDATE_DIR/tried" ]; do sleep 0.02; done';
    const options = { sandbox: await sandboxFor(context, kind), setupCommand: `${look}; true` };
    const { outcome, log } = await verify({ ...SERVICE, startCommand, command }, options);
    expect(outcome).toMatchObject({ kind: "infrastructure", error: expect.stringContaining("nothing was written") });
    expect(log).not.toContain("SECRET-");
  });

  test("links left by the agent, setup or the service read nothing, and harmless ones stay", async (context) => {
    const project = { ...SECRETS, "data/set": "shared\n" };
    const { projectDir, candidateDir, verify } = world({ project, candidate: { "server.js": SERVER, own: "own\n" } });
    const plant = (by) =>
      `mkdir ${by} && cd ${by} && ln -s "${projectDir}/verifier/expected" $'a\\xff' && ln -s /proc/self/cwd/verifier/expected b` +
      ` && ln -s "${projectDir}/.." c && ln -s ../own d && ln -s "${projectDir}/data/set" e && cd ..`;
    bash(candidateDir, plant("agent"));
    const command = `for f in "$ASTRA_CANDIDATE_DIR"/*/{a?,b,c/*/verifier/expected,d,e}; do cat "$f" 2>/dev/null; done; ${PASS}`;
    const sandbox = await sandboxFor(context, kind, { mounts: [`${projectDir}/data`] });
    const startCommand = `${plant("service")} && ${SERVICE.startCommand}`;
    const result = await verify({ ...SERVICE, startCommand, command }, { sandbox, setupCommand: plant("setup") });
    expect(verdict(result)).toBe("passed");
    expect(result.log).not.toContain("SECRET-");
    expect(result.log).toContain(`${"own\n".repeat(3)}${"shared\n".repeat(3)}`);
  });

  test("the task's own links show the verifier a suite's shared code, but no solution", async (context) => {
    const { dir, projectDir, verify } = world({ project: { "solution/answer": "SECRET" } });
    writeFiles(dir, {
      "suite/common/grade.sh": "cat verifier/cases",
      "suite/cases": "cases\n",
      "suite/notes": "SECRET",
    });
    bash(projectDir, "ln -s ../common verifier; cd verifier; ln -s ../cases; ln -s .. up; ln -s '../my task/solution'");
    const command = "bash verifier/grade.sh && ! grep -s . verifier/up/notes verifier/solution/answer";
    const result = await verify({ format: "exit-code", command }, { sandbox: await sandboxFor(context, kind) });
    expect(verdict(result), result.log).toBe("passed");
  });

  test("without a network, the service, the probe and the verifier meet, even on a port that is taken outside", async (context) => {
    const port = await outsideServer(context);
    const sandbox = await sandboxFor(context, kind, { network: false });
    const settings = { ...SERVICE, readinessUrl: `http://127.0.0.1:${port}/`, format: "exit-code", command: ASK };
    const slow = `setTimeout(() => { ${SERVER} }, 300)`;
    expect(verdict(await world({ candidate: { "server.js": slow } }).verify(settings, { sandbox }))).toBe("passed");
    const idle = await world().verify(
      { ...settings, startCommand: "sleep 50", readinessTimeoutSeconds: 1 },
      { sandbox },
    );
    expect(idle.outcome).toMatchObject({
      kind: "candidate_fault",
      reason: expect.stringMatching(/ECONNREFUSED|no answer/),
    });
    expect(verdict(await world().verify(inCopy(`PORT=${port}; export PORT; ${ASK}`), { sandbox }))).toBe("failed");
  });

  test("a service that something else runs is reached despite network = false, and the log says so", async (context) => {
    const port = await outsideServer(context);
    const settings = { ...inCopy(`export PORT=${port}; ${ASK}`), readinessUrl: `http://127.0.0.1:${port}/` };
    const sandbox = await sandboxFor(context, kind, { network: false });
    const result = await world().verify(settings, { sandbox, setupCommand: `! (: </dev/tcp/127.0.0.1/${port})` });
    expect(verdict(result)).toBe("passed");
    expect(result.log).toContain("despite network = false");
  });
});

test("a service with a certificate of its own gets ready on a private loopback", async (context) => {
  const openssl = needProgram(context, "openssl");
  const server = `const { readFileSync } = require("fs");
    require("https").createServer({ key: readFileSync("key"), cert: readFileSync("cert") }, (_, response) => response.end()).listen(process.env.PORT)`;
  const { candidateDir, verify } = world({ candidate: { "server.js": `setTimeout(() => { ${server} }, 300)` } });
  const request = "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=localhost".split(" ");
  execFileSync(openssl, request, { cwd: candidateDir, stdio: "ignore" });
  const sandbox = await sandboxFor(context, "bubblewrap", { network: false });
  const result = await verify({ ...SERVICE, readinessUrl: "https://localhost:{{port}}/", command: PASS }, { sandbox });
  expect(verdict(result), result.log).toBe("passed");
});

test("what setup installs outside the copy reaches tests of the candidate's code, and no other verifier", async (context) => {
  const setupCommand = 'mkdir -p "$GOBIN" && printf "#!/bin/sh\\n" > "$GOBIN/installed" && chmod +x "$GOBIN/installed"';
  const options = { sandbox: await sandboxFor(context, "bubblewrap"), setupCommand };
  expect(verdict(await world().verify(inCopy("installed"), options))).toBe("passed");
  const reward = { format: "reward", command: `command -v installed; echo $? > ${REPORT}` };
  expect(verdict(await world().verify(reward, options))).toBe("passed");
});

test("a sandbox that stops working is the infrastructure's failure, whatever the format", async (context) => {
  const bin = tempDir({ bwrap: `#!/bin/sh\nexec "${needProgram(context, "bwrap")}" "$@"` });
  fs.chmodSync(`${bin}/bwrap`, 0o755);
  const env = { ...process.env, PATH: `${bin}:${process.env.PATH}` };
  const sandbox = await resolveSandbox(settingsFor(context, "bubblewrap"), { env });
  fs.writeFileSync(`${bin}/bwrap`, "#!/bin/sh\nexit 1");
  const { outcome } = await world().verify(inCopy("true"), { sandbox });
  expect(outcome).toMatchObject({ kind: "infrastructure", error: expect.stringContaining("could not start") });
});
