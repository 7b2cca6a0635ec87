// For Astra's own packages. Nothing here is promised to users.

export { adHocProject } from "./ad-hoc.js";
export { type BenchFlags, benchOverridesSchema, flagOf, parseBenchFlags } from "./bench-keys.js";
export { changedInputs, checkInputs, taskKey, UNUSED_INPUT } from "./changed-inputs.js";
export { decodeText } from "./decode.js";
export { BUILT_IN_AGENTS, defaultAgent, readAgents } from "./defaults.js";
export { holdsProjects } from "./discover.js";
export { nearest, showValue } from "./explain.js";
export { Checkouts } from "./git/checkouts.js";
export { detachRepositories } from "./git/detach.js";
export { type Commit, type CommittedFile, GitHistory, HistoryError } from "./git/history.js";
export { askGit, repositoriesIn, type WorkspaceRepository } from "./git/repositories.js";
export { joinFields, NO_FETCHING, plainGitEnv, runGit, splitFields } from "./git/run-git.js";
export { findSource, resolveCommit } from "./git/source.js";
export { hashVerifier } from "./hashes.js";
export { checkedOverrides } from "./option-rules.js";
export {
  EXACT_VERSION,
  READY_AGENT_STEPS,
  READY_AGENTS,
  type ReadyAgentName,
  readyAgentNamed,
  VERSION_EXPECTED,
} from "./ready-agents.js";
export { manifestOfTask, type RunManifest, runManifestSchema } from "./run-manifest.js";
export { DEFAULT_SEED, inSeededOrder, parseSample, parseSeed } from "./seeded-order.js";
export { matchTaskIds, selectProjects } from "./select.js";
export { withVariant } from "./settings.js";
export { copyStartingState, leftOutOf, readStartingState, sourceOf } from "./starting-state.js";
export { agentTable } from "./tables.js";
export { readInstruction } from "./text-file.js";
export type { Variant } from "./types.js";
export { given } from "./values.js";
export { changedVariantKeys, variantOf } from "./variants.js";
export { hashWorkspace, isTreeHash, rehashWorkspace } from "./workspace-hash.js";
