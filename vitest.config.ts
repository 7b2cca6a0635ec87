import { availableParallelism } from "node:os";
import { defaultExclude, defineConfig, type UserWorkspaceConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

/** Each of these files gets a process of its own. */
const INTEGRATION = ["{apps,packages}/*/test/**/*.test.ts", "test/**/*.test.ts", "packages/verifier/src/**/*.test.ts"];
/** The slowest files, which would take `npm test` past five minutes. Only a deeper run has them. */
const DEEP_ONLY = [
  "apps/cli/test/{cluster,container-task,fault-storm,machine-faults,outside-agent-relay,race,roots,run-resume,storm}.test.ts",
  "apps/cli/test/{import-git,live,outside-agent,protocols,run-agent,run-delivery,run-delivery-guards,run-delivery-kills,run-everyday}.test.ts",
  "apps/cli/test/{chat-habits,chat-piped,examples,resume,run-copy,run-worktree,sandbox,trust,views,wall-clock}.test.ts",
  "packages/verifier/src/{evidence,isolation,short-cuts}.test.ts",
  "packages/{bench/test/made-elsewhere,shell-env/test/bubblewrap-unprivileged}.test.ts",
  "packages/{bench/test/setup,bench/test/short-cuts,forge/test/gitea,import/test/git}.test.ts",
  "packages/{import/test/toolchains,report/test/browser,shell-env/test/container,verifier/test/runners}.test.ts",
];
const isQuickRun = (process.env.TEST_SWEEP || "quick") === "quick";
const SLOWEST =
  /\/(crash|toolchains|cluster|run-resume|resume|bench|container|container-task|sandbox|storm|fault-storm|machine-faults)\.test\.ts$/;

/** A first run goes by file size, which would leave these to run alone at the end. */
class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => (SLOWEST.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

/** Projects do not extend the root, whose `maxWorkers` would then beat the flag. */
function project(test: UserWorkspaceConfig["test"]): UserWorkspaceConfig {
  return {
    // Tests import sibling packages from source, so only those that start the `astra` command need a build.
    ssr: { resolve: { conditions: ["astra-source"] } },
    test: { setupFiles: ["packages/testkit/src/setup.ts"], testTimeout: 90_000, hookTimeout: 180_000, ...test },
  };
}

export default defineConfig({
  test: {
    projects: [
      project({
        name: "integration",
        include: INTEGRATION,
        exclude: [...defaultExclude, ...(isQuickRun ? DEEP_ONLY : [])],
      }),
      // These files share processes, since loading the packages anew for each costs more than its tests do.
      project({
        name: "unit",
        include: ["{apps,packages}/*/src/**/*.test.ts"],
        exclude: INTEGRATION,
        isolate: false,
        restoreMocks: true,
        unstubEnvs: true,
      }),
    ],
    globalSetup: ["packages/testkit/src/global-setup.ts"],
    sequence: { sequencer: SlowestFirst },
    // Many tests wait on timers and child processes. A percentage here would be capped at 100.
    maxWorkers: availableParallelism() + 2,
  },
});
