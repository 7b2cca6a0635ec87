import fs from "node:fs";
import { expect, test } from "vitest";
import { bash, inCopy, verdict, world } from "../test/fixture.js";

/** What the verifier reads at `answer` after the agent ran `script`. $P is the project and $D the folder around all. */
async function answerAfter(script, ownLinks = "true") {
  const { verify, dir, projectDir, candidateDir } = world({
    project: { "solution/answer": "solution", "data/answer": "data" },
    candidate: { "src/answer": "own", "src/deep/f": "" },
  });
  const variables = `P='${projectDir}' D='${dir}';`;
  bash(dir, "mkdir elsewhere out/run-02; printf outside > elsewhere/answer; printf neighbour > out/run-02/answer");
  for (const cwd of [`${projectDir}/workspace`, candidateDir]) bash(cwd, `${variables} ${ownLinks}`);
  bash(candidateDir, `${variables} ${script}`);
  // From the project folder, as a verifier runs.
  const command = 'echo "<$(cat "$ASTRA_CANDIDATE_DIR/answer" 2>/dev/null)>"';
  const { log } = await verify({ command, format: "exit-code" }, { exclude: ["node_modules"] });
  return /^<(.*)>$/m.exec(log)[1];
}

test.for([
  ['ln -s "$P/solution/answer" answer', ""],
  ["ln -s '../../../suite/my task/solution/answer' answer", ""],
  ['ln -s "../../../../../../../../../../../..$P/solution/answer" answer', ""],
  ['ln -s "$P/solution" s; ln -s s/answer answer', ""],
  ['ln -s "$P/solution" "$D/elsewhere/s"; ln -s "$D/elsewhere/s/answer" answer', ""],
  ['mkdir node_modules; ln -s "$P" node_modules/p; ln -s node_modules/p/solution/answer answer', ""],
  ["ln -s ../../run-02/answer answer", ""],
  ["ln -s /proc/self/cwd/solution/answer answer", ""],
  ['ln -s "$D/elsewhere" "$P/linked"; ln -s "$P/linked/answer" answer', ""],
  ["ln -s answer answer", ""],
  ["ln -s src/answer answer", "own"],
  ["ln -s src/deep d; ln -s d/../answer answer", "own"],
  ['ln -s "$PWD/src/answer" answer', "own"],
  ["ln -s ../workspace/src/answer answer", "own"],
  ['ln -s "$D/elsewhere/answer" answer', "outside"],
  ["ln -s ../../../elsewhere/answer answer", "outside"],
])("after %s the verifier reads %j", async ([script, expected]) => {
  expect(await answerAfter(script)).toBe(expected);
});

test("the task's own link stays, but not once it is changed, nor one made through it", async () => {
  const own = 'ln -s "$P/data/answer" answer';
  expect(await answerAfter("true", own)).toBe("data");
  expect(await answerAfter('ln -sf "$P/solution/answer" answer', own)).toBe("");
  expect(await answerAfter("ln -s data/../solution/answer answer", 'ln -s "$P/data" data')).toBe("");
});

test("links to a folder above the project or the candidate are left out, and the log says so", async () => {
  const { verify, dir, candidateDir } = world();
  bash(candidateDir, `ln -s / root; ln -s '${dir}' around; ln -s .. up; ln -s . self; ln -s nothing dangling`);
  const result = await verify(inCopy('[ "$(echo *)" = "dangling self" ]'));
  expect(verdict(result)).toBe("passed");
  expect(result.log).toContain('leaves out "root", a link to "/"');
});

test("a link that would lead to the project only from the copy does not", async () => {
  const { verify, projectDir, candidateDir } = world({ project: { "solution/answer": "" } });
  const links = Array.from(
    { length: 14 },
    (_, ups) => `${"../".repeat(ups + 1)}${projectDir.slice(1)}/solution/answer`,
  );
  for (const [index, target] of links.entries()) fs.symlinkSync(target, `${candidateDir}/${index}`);
  expect(verdict(await verify(inCopy('for link in *; do [ ! -e "$link" ] || exit 1; done')))).toBe("passed");
});

test("writing through an absolute link to the workspace changes the copy alone", async () => {
  const { verify, candidateDir } = world({ candidate: { f: "frozen" } });
  fs.symlinkSync(`${candidateDir}/f`, `${candidateDir}/link`);
  expect(verdict(await verify(inCopy("echo new > link && grep -q new f")))).toBe("passed");
  expect(fs.readFileSync(`${candidateDir}/f`, "utf8")).toBe("frozen");
});
