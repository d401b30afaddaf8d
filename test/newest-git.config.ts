import { existsSync } from 'node:fs';
import { defineConfig } from 'vitest/config';
import main from '../vitest.config.ts';

if (!existsSync(new URL('tools/conda/bin/git', import.meta.url)))
  throw new Error('The newest git is not in test/tools/conda. Run .ci/run, which installs it.');

const SCENARIOS = [
  ...['new', 'fork', 'diff', 'forecast', 'exit', 'discard', 'sweep', 'trash', 'recovery', 'children', 'merge'],
  ...['strategies', 'own-work', 'commit-hooks', 'submodules', 'sync-push', 'unmerge'],
  ...['undo', 'exact-rewinds', 'resolve', 'spare'],
];
const SLOW_SCENARIOS = ['start-point', 'what-lands', 'cancel', 'remotes', 'revert', 'stacks', 'where-it-lands'];
const LIFE_CYCLE = [
  ...SCENARIOS.map((name) => `test/scenarios/${name}.test.ts`),
  ...SLOW_SCENARIOS.map((name) => `test/machine/${name}.test.ts`),
];

// Vitest would pass over a file that has been renamed.
const missing = LIFE_CYCLE.filter((file) => !existsSync(file));
if (missing.length > 0) throw new Error(`No such tests: ${missing.join(', ')}`);

export default defineConfig({
  ...main,
  test: {
    ...main.test,
    include: LIFE_CYCLE,
    exclude: [],
    env: { SPINNEY_TEST_NEWEST_GIT: '1' },
  },
});
