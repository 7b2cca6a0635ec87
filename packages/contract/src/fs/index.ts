export { createDurably, syncDirectory, writeDurably } from "./durable.js";
export { sha256 } from "./sha256.js";
