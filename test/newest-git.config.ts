import { existsSync } from 'node:fs';
import { defineConfig } from 'vitest/config';
import main from '../vitest.config.ts';

if (!existsSync(new URL('tools/conda/bin/git', import.meta.url)))
  throw new Error('The newest git is not in test/tools/conda. Run .ci/run, which installs it.');

const BY_FOLDER = {
  scenarios: [
    ...['new', 'fork', 'diff', 'forecast', 'exit', 'discard', 'sweep', 'trash', 'recovery', 'merge', 'strategies'],
    ...['own-work', 'commit-hooks', 'submodules', 'sync-push', 'unmerge', 'undo', 'exact-rewinds', 'resolve'],
    ...['adopt', 'starting-points'],
  ],
  machine: ['start-point', 'what-lands', 'stacks', 'where-it-lands'],
  extended: ['cancel', 'remotes', 'revert', 'children', 'spare'],
};
const LIFE_CYCLE = Object.entries(BY_FOLDER).flatMap(([folder, names]) =>
  names.map((name) => `test/${folder}/${name}.test.ts`),
);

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
