// These tests install packed tarballs, so they need the registry and have a command of their own.
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/packaging/*.spec.ts"],
    globalSetup: ["test/packaging/pack-once.ts"],
    setupFiles: ["packages/testkit/src/setup.ts"],
    testTimeout: 300_000,
    hookTimeout: 300_000,
    maxWorkers: "150%",
  },
});
