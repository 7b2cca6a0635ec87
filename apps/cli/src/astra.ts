#!/usr/bin/env node
const args = process.argv.slice(2);

if (args.length !== 1 || args[0] !== "--help" || !printRenderedHelp()) {
  // A reader that went away, such as `head`, must not take paid work down with it.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  process.exitCode = await (await import("./program.js")).runProgram(args);
}

/** The build saves the help, because loading the parser and Node's streams would nearly double the time it takes. */
function printRenderedHelp(): boolean {
  const fs = process.getBuiltinModule("node:fs");
  try {
    fs.writeFileSync(1, fs.readFileSync(new URL("help.txt", import.meta.url)));
    return true;
  } catch {
    return false;
  }
}

export {};
