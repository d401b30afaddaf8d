import { configDefaults, defineConfig, type Plugin } from 'vitest/config';

/** src/base/install.ts looks for the server beside itself, which is true only of its built copy. */
const asBuilt: Plugin = {
  name: 'as-built',
  enforce: 'pre',
  transform(code, file) {
    if (!file.endsWith('/src/base/install.ts')) return undefined;
    return code.replaceAll('import.meta.url', JSON.stringify(new URL('dist/cli.js', import.meta.url).href));
  },
};

export default defineConfig({
  plugins: [asBuilt],
  // The tests lie outside tsconfig.json, which says the same for the source.
  oxc: { jsx: { runtime: 'automatic' } },
  test: {
    include: ['test/**/*.test.{ts,tsx}'],
    // These are slow, and `npm run test:machine` runs them.
    exclude: [...configDefaults.exclude, 'test/{machine,extended,stress}/**'],
    // Generous, because they only bound a failure: a passing test waits on conditions.
    testTimeout: 120_000,
    hookTimeout: 60_000,
    // More than two cores have, since a test spends much of its time waiting.
    maxWorkers: 4,
    // No test changes a module, and loading them all for each file is slow.
    isolate: false,
    // The default reporter does not name skipped tests.
    reporters: ['verbose'],
  },
});
