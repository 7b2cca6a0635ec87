import assert from "node:assert/strict";
import { test } from "node:test";
import { applyPatch, PatchError } from "./patch.mjs";

test("replaces a nested value", () => {
  assert.deepEqual(applyPatch({ a: { b: 1 } }, [{ op: "replace", path: "/a/b", value: 2 }]), { a: { b: 2 } });
});

test("appends to an array", () => {
  assert.deepEqual(applyPatch([1], [{ op: "add", path: "/-", value: 2 }]), [1, 2]);
});

test("refuses to remove what is not there", () => {
  assert.throws(() => applyPatch({}, [{ op: "remove", path: "/a" }]), PatchError);
});
