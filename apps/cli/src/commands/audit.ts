import { auditRoot } from "@astra/bench";
import { plural } from "../terminal/numbers.js";
import { oneLine, print, tell, warningLine } from "../terminal/text.js";

export async function auditCommand(root: string, { expect }: { expect?: string }): Promise<number> {
  const { checked, underWay, findings, digest } = await auditRoot(root);
  for (const { path, problem } of findings) print(oneLine(`${path}: ${problem}`, 1000));
  if (underWay.length > 0) {
    tell(warningLine(`${plural(underWay.length, "run")} under way could not be checked, such as ${underWay[0]}`));
  }
  const altered = new Set(findings.map(({ path }) => path)).size;
  print(`${plural(checked, "run")} checked, ${altered === 0 ? "none" : altered} altered.`);
  print(`Digest: ${digest}`);
  const isExpected = expect === undefined || expect.trim().toLowerCase() === digest;
  if (!isExpected) print("That is not the digest given with --expect: the root has changed since.");
  return altered === 0 && isExpected ? 0 : 1;
}
