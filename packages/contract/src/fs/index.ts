export { createDurably, syncDirectory, writeDurably } from "./durable.js";
export { astraHome } from "./home.js";
export { sha256 } from "./sha256.js";
