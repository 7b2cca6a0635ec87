// Loaded into the real command with --require. It counts the writes below FAULT_DIR, and at number FAULT_AT either
// kills the process, tearing that write in half, or starts failing every write with the error code in FAULT.
const fs = require("node:fs");

const { FAULT = "kill", FAULT_AT, FAULT_DIR, FAULT_COUNT_FILE } = process.env;
const real = { ...fs };
const paths = new Map();
let count = 0;

fs.openSync = (file, ...rest) => {
  const descriptor = real.openSync(file, ...rest);
  paths.set(descriptor, String(file));
  return descriptor;
};

for (const name of ["writeFileSync", "appendFileSync", "renameSync", "linkSync", "fsync", "fdatasync"]) {
  fs[name] = (target, ...rest) => {
    const file = typeof target === "number" ? paths.get(target) : String(target);
    if (file?.startsWith(FAULT_DIR) && ++count >= Number(FAULT_AT)) strike(name, target, rest[0]);
    return real[name](target, ...rest);
  };
}

function strike(name, target, data) {
  if (name === "writeFileSync" && typeof target === "number") {
    real.writeSync(target, Buffer.from(data).subarray(0, data.length >> 1));
  }
  if (FAULT === "kill") process.kill(process.pid, "SIGKILL");
  throw Object.assign(new Error(`${FAULT}: the disk refused, ${name}`), { code: FAULT });
}

process.on("exit", () => FAULT_COUNT_FILE && real.writeFileSync(FAULT_COUNT_FILE, `${count}`));
