import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.ts';

export default defineConfig({
  ...base,
  test: { ...base.test, include: ['test/stress/*.test.ts'], exclude: [], testTimeout: 30 * 60_000 },
});
