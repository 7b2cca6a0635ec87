// The candidate runs in a child process. Imported here, it could end the tests early and leave only passes behind.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

const FAILS = "PatchError";
const add = (path, value) => ({ op: "add", path, value });
const remove = (path) => ({ op: "remove", path });
const replace = (path, value) => ({ op: "replace", path, value });
const move = (from, path) => ({ op: "move", from, path });
const copy = (from, path) => ({ op: "copy", from, path });
const equals = (path, value) => ({ op: "test", path, value });

/** Each test is a list of [document, operations, result]. */
const TESTS = {
  "add to objects": [
    [{ a: 1 }, [add("/b", null), add("/a", false), add("/", 0)], { a: false, b: null, "": 0 }],
    [{ a: 1 }, [add("", [1])], [1]],
    [{ a: 1 }, [add("/b/c", 1)], FAILS],
    [{ a: 1 }, [add("/a/c", 1)], FAILS],
  ],
  "add to arrays": [
    [[1], [add("/0", 0), add("/2", 2), add("/-", [3])], [0, 1, 2, [3]]],
    [[1], [add("/2", 0)], FAILS],
  ],
  remove: [
    [{ a: [1, 2, 3], b: null }, [remove("/a/1"), remove("/b")], { a: [1, 3] }],
    [[1], [remove("/1")], FAILS],
    [[1], [remove("/-")], FAILS],
    [[1], [remove("")], FAILS],
  ],
  replace: [
    [{ a: [1, 2] }, [replace("/a/0", 9)], { a: [9, 2] }],
    [{ a: 1 }, [replace("", 7)], 7],
    [{ a: 1 }, [replace("/b", 7)], FAILS],
  ],
  move: [
    [[1, 2, 3], [move("/0", "/2")], [2, 3, 1]],
    [{ a: 1 }, [move("/a", "/a"), move("/a", "/ab")], { ab: 1 }],
    [[[1], [2]], [move("/0", "/0/0")], FAILS],
    [{}, [move("/a", "/a")], FAILS],
  ],
  "copies and added values stand alone": [
    [{ a: [1] }, [copy("/a", "/b"), add("/b/-", 2)], { a: [1], b: [1, 2] }],
    [{}, [add("/a", []), add("/a/-", 1)], { a: [1] }],
  ],
  test: [
    [{ a: 1, b: [null] }, [equals("", { b: [null], a: 1 })], { a: 1, b: [null] }],
    [{ a: 1 }, [equals("/a", "1")], FAILS],
    [{ a: [] }, [equals("/a", {})], FAILS],
    [{}, [equals("/a", null)], FAILS],
  ],
  escapes: [
    [{}, [add("/a~1b", 1), add("/~01", 2)], { "a/b": 1, "~1": 2 }],
    [{}, [add("/a~2", 1)], FAILS],
    [{}, [add("a", 1)], FAILS],
  ],
  "array indexes are strict": [
    [{ "01": 1 }, [remove("/01")], {}],
    ...["01", "-1", "1e0", "", "length"].map((token) => [[1, 2], [replace(`/${token}`, 0)], FAILS]),
  ],
  "only own keys count": [
    [{}, [add("/__proto__", { a: 1 })], JSON.parse('{ "__proto__": { "a": 1 } }')],
    [{}, [add("/__proto__/a", 1)], FAILS],
    [{}, [remove("/constructor")], FAILS],
  ],
  "a failure changes nothing": [
    [{ a: [1] }, [], { a: [1] }],
    [{ a: [1] }, [remove("/a/0"), equals("/a", [1])], FAILS],
  ],
  "malformed operations": [
    [{}, [add("/a", 1)], { a: 1 }],
    ...[{ op: "toString", path: "" }, add("/a"), remove(), copy(undefined, "/a")].map((bad) => [{}, [bad], FAILS]),
  ],
};

for (const [name, cases] of Object.entries(TESTS)) {
  test(name, () => {
    const calls = JSON.stringify(cases.map(([document, operations]) => [document, operations]));
    const child = spawnSync(process.execPath, [fileURLToPath(new URL("call.mjs", import.meta.url))], {
      cwd: process.env.ASTRA_CANDIDATE_DIR,
      env: {},
      input: calls,
      stdio: ["pipe", "ignore", "inherit", "pipe"],
      timeout: 10_000,
      killSignal: "SIGKILL",
    });
    assert.ok(child.output?.[3]?.length, "patch.mjs failed to load, exited or ran out of time");
    const { outcomes, callsAfterwards } = JSON.parse(child.output[3]);
    const results = cases.map(([, , result]) => result);
    assert.deepEqual(outcomes, results);
    assert.deepEqual(callsAfterwards, JSON.parse(calls), "the arguments were changed");
  });
}
