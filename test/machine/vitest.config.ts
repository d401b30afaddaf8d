import { defineConfig } from 'vitest/config';
import main from '../../vitest.config.ts';

// Without SPINNEY_STRESS, the stress runs take their brief form.
export default defineConfig({
  ...main,
  test: { ...main.test, include: ['test/{machine,extended,stress}/*.test.ts'], exclude: [] },
});
