import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { Site } from "./site.js";

test("each example task is solved by its reference, and not by doing nothing", async () => {
  const suite = fileURLToPath(new URL("../../../examples/suite", import.meta.url));
  expect(await new Site().astra("check", "--project", suite, "--repeat", "1")).toMatchObject({
    code: 0,
    stdout: "4 tasks checked, and all is well.\n",
  });
});
