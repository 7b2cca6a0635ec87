export type { WriteOptions } from "./durable.js";
export { writeDurably } from "./durable.js";
export type { Tree } from "./tree.js";
export type { TreeEntry } from "./walk.js";
