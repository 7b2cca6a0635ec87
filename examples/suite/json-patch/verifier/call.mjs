// Calls the candidate for each [document, operations] on standard input, and writes what happened to descriptor 3.
import fs from "node:fs";
import { pathToFileURL } from "node:url";

const calls = JSON.parse(fs.readFileSync(0, "utf8"));
const { applyPatch, PatchError } = await import(pathToFileURL("patch.mjs"));

function outcome([document, operations]) {
  try {
    return applyPatch(document, operations);
  } catch (error) {
    return error instanceof PatchError ? "PatchError" : `another error: ${error}`;
  }
}

fs.writeSync(3, JSON.stringify({ outcomes: calls.map(outcome), callsAfterwards: calls }));
process.exit(0);
