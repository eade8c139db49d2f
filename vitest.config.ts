import { defineConfig } from 'vitest/config'

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/services/global-setup.ts',
    // Many tests spend their time waiting for a schedule or a server, so even two cores can run three files.
    maxWorkers: 3,
    // Generous, because the tests share a small machine with the servers. No test asserts on time.
    testTimeout: 60_000,
    hookTimeout: 60_000,
    teardownTimeout: 60_000,
    typecheck: { enabled: true, include: ['test/**/*.test-d.ts'], tsconfig: 'tsconfig.test.json' },
  },
})
