import { expect, test } from "vitest";
import { Site } from "../../apps/cli/test/site.js";

/** The left column of one section of a help text. */
function termsOf(help, heading) {
  const section = new RegExp(`^${heading}:\\n((?: .*\\n)*)`, "m").exec(help)?.[1] ?? "";
  return [...section.matchAll(/^ {2}(\S.*?)(?: {2}|$)/gm)].map(([, term]) => term);
}

test("the commands and flags are as recorded (npm run record)", async () => {
  const site = new Site();
  const helpOf = async (...command) => (await site.astra(...command, "--help")).stdout;
  const describe = (command, help) =>
    [
      command,
      ...termsOf(help, "Options")
        .sort()
        .map((flag) => `  ${flag}`),
    ].join("\n");

  const top = await helpOf();
  const blocks = [describe("astra", top)];
  for (const command of termsOf(top, "Commands").sort()) {
    const [name] = command.split(" ");
    if (name !== "help") blocks.push(describe(`astra ${command}`, await helpOf(name)));
  }
  await expect(`${blocks.join("\n\n")}\n`).toMatchFileSnapshot("command-line.txt");
});
