export { diffTrees } from "./diff/diff-trees.js";
export { freezeCandidate } from "./freeze.js";
export type { Verification, VerifyOptions } from "./options.js";
export { cleanUpAfter } from "./scratch.js";
export { checkVerification } from "./settings.js";
export { verifyCandidate } from "./verify.js";
