import { spawnSync } from "node:child_process";
import os from "node:os";

const outputOf = (program, ...args) => spawnSync(program, args, { encoding: "utf8" }).stdout?.trim();

/** Call it before the work, which would count towards the load. */
export function describeHardware() {
  const fileSystem = outputOf("df", "--output=fstype", os.tmpdir()).split("\n").at(-1);
  const memory = `${Math.round(os.totalmem() / 2 ** 30)} GiB`;
  const system = `${os.type()} ${os.release()}, ${fileSystem}`;
  const load = `load average ${os.loadavg()[0].toFixed(1)} at the start`;
  return `Hardware: ${os.availableParallelism()} cores of ${os.cpus()[0].model}, ${memory}, ${system}, ${load}.`;
}

export function describeVersions({ bin, python, pins }) {
  const versions = [
    `Astra ${outputOf(process.execPath, bin, "--version")}`,
    `Node ${process.versions.node}`,
    outputOf("bwrap", "--version"),
    python && outputOf(python, "--version"),
    ...new Set(pins),
  ];
  return `Versions: ${versions.filter(Boolean).join(", ")}.`;
}
