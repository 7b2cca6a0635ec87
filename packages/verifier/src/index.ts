export { freezeCandidate } from "./freeze.js";
export type { Verification, VerifyOptions } from "./options.js";
export { cleanUpAfter } from "./scratch.js";
export { verifyCandidate } from "./verify.js";
