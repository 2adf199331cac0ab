import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts", "eval-agent/test/**/*.test.ts"],
    setupFiles: ["test/support/setup.ts"],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Many tests wait for other processes, so one more worker than cores keeps those busy.
    maxWorkers: availableParallelism() + 1,
  },
});
