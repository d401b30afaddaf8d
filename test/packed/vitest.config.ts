import { defineConfig } from 'vitest/config';
import main from '../../vitest.config.ts';

// These need npm's registry, which `npm test` does not.
export default defineConfig({
  ...main,
  test: { ...main.test, include: ['test/packed/*.packed.ts'], testTimeout: 600_000, hookTimeout: 600_000 },
});
