#!/usr/bin/env node
import { runProgram } from "./program.js";

// A reader that went away, such as `head`, must not take paid work down with it.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

process.exitCode = await runProgram(process.argv.slice(2));
