export class PatchError extends Error {}

function tokensOf(path) {
  return path.split("/").slice(1);
}

function replace(document, { path, value }) {
  const tokens = tokensOf(path);
  const key = tokens.pop();
  const parent = tokens.reduce((node, token) => node[token], document);
  if (!(key in parent)) throw new PatchError(`nothing at ${path}`);
  parent[key] = value;
  return document;
}

export function applyPatch(document, operations) {
  let result = document;
  for (const operation of operations) {
    if (operation.op !== "replace") throw new Error(`${operation.op} is not written yet`);
    result = replace(result, operation);
  }
  return result;
}
