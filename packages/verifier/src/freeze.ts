import type { Tree } from "@astra/contract/fs";
import { hashTree } from "@astra/contract/internal/fs";

/** Hashes a workspace whose processes have ended. `verifyCandidate` grades nothing but what has this hash. */
export function freezeCandidate(
  dir: string,
  options: { exclude?: readonly string[]; signal?: AbortSignal } = {},
): Promise<Tree> {
  return hashTree(dir, options);
}
