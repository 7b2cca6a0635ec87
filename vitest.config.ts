import { defineConfig } from "vitest/config";

export default defineConfig({
  // Tests import sibling packages from source, so only those that start the `astra` command need a build.
  ssr: { resolve: { conditions: ["astra-source"] } },
  test: {
    include: ["{apps,packages}/*/{src,test}/**/*.test.ts", "test/**/*.test.ts"],
    setupFiles: ["packages/testkit/src/setup.ts"],
    testTimeout: 90_000,
    hookTimeout: 180_000,
    maxWorkers: "150%",
  },
});
