import { existsSync } from 'node:fs';
import { defineConfig } from 'vitest/config';
import main from '../vitest.config.ts';

/** What the UI does with a terminal, run again on terminals that the terminal server cannot open. */
const ON_A_TERMINAL = ['ui', 'terminal', 'panes', 'copy', 'stray-keys', 'prompt-editor'].map(
  (name) => `test/scenarios/${name}.test.ts`,
);

// Vitest would pass over a file that has been renamed.
const missing = ON_A_TERMINAL.filter((file) => !existsSync(file));
if (missing.length > 0) throw new Error(`No such tests: ${missing.join(', ')}`);

export default defineConfig({
  ...main,
  test: { ...main.test, include: ON_A_TERMINAL, env: { SPINNEY_TEST_PIPED: '1' } },
});
