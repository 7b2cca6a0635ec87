import { isDeepStrictEqual } from "node:util";

export class PatchError extends Error {}

const clone = (value) => JSON.parse(JSON.stringify(value));

/** The container and key that a path names. The document sits in an array of one, so that "" has a container too. */
function locate(holder, path) {
  if (typeof path !== "string" || !/^(\/([^/~]|~[01])*)*$/.test(path)) throw new PatchError(`bad path ${path}`);
  const tokens = path.split("/").slice(1);
  let place = { parent: holder, key: "0" };
  for (const token of tokens) {
    const parent = read(place);
    if (typeof parent !== "object" || parent === null) throw new PatchError(`${path} passes through a plain value`);
    if (Array.isArray(parent) && !/^(-|0|[1-9]\d*)$/.test(token)) throw new PatchError(`${token} is no index`);
    place = { parent, key: token.replaceAll("~1", "/").replaceAll("~0", "~") };
  }
  return place;
}

function read({ parent, key }) {
  if (!Object.hasOwn(parent, key)) throw new PatchError(`nothing at ${key}`);
  return parent[key];
}

function write({ parent, key }, value) {
  // Assigning to __proto__ would change the prototype instead.
  Object.defineProperty(parent, key, { value, enumerable: true, writable: true, configurable: true });
}

function add(holder, path, value) {
  const { parent, key } = locate(holder, path);
  if (path === "" || !Array.isArray(parent)) return write({ parent, key }, value);
  const index = key === "-" ? parent.length : Number(key);
  if (index > parent.length) throw new PatchError(`${path} is past the end`);
  parent.splice(index, 0, value);
}

function remove(holder, path) {
  if (path === "") throw new PatchError("the whole document cannot be removed");
  const { parent, key } = locate(holder, path);
  const value = read({ parent, key });
  if (Array.isArray(parent)) parent.splice(Number(key), 1);
  else delete parent[key];
  return value;
}

function apply(holder, { op, path, from, value }) {
  if (["add", "replace", "test"].includes(op) && value === undefined) throw new PatchError(`${op} needs a value`);
  switch (op) {
    case "add":
      return add(holder, path, clone(value));
    case "remove":
      return remove(holder, path);
    case "replace":
      read(locate(holder, path));
      return write(locate(holder, path), clone(value));
    case "move":
      if (path === from) return read(locate(holder, from));
      if (String(path).startsWith(`${from}/`)) throw new PatchError("a value cannot move into itself");
      return add(holder, path, remove(holder, from));
    case "copy":
      return add(holder, path, clone(read(locate(holder, from))));
    case "test":
      if (!isDeepStrictEqual(read(locate(holder, path)), clone(value))) throw new PatchError(`${path} differs`);
      return;
    default:
      throw new PatchError(`unknown op ${op}`);
  }
}

export function applyPatch(document, operations) {
  const holder = [clone(document)];
  for (const operation of operations) apply(holder, operation ?? {});
  return holder[0];
}
