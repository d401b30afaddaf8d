// Bundles src/ into dist/. Each entry and each dynamic import is a chunk that loads only what it needs.
import { rm } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));

/** Ink can talk to React's developer tools, an optional package that a release never has. */
const withoutDevtools = {
  name: 'without-devtools',
  setup(bundler) {
    bundler.onLoad({ filter: /ink[\\/]build[\\/]devtools\.js$/ }, () => ({ contents: '' }));
  },
};

await rm(`${root}dist`, { recursive: true, force: true });
await build({
  absWorkingDir: root,
  entryPoints: { cli: 'src/cli/main.ts', server: 'src/server/main.ts' },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  // jsonc-parser's CommonJS entry hides its requires from bundlers.
  mainFields: ['module', 'main'],
  external: ['node-pty', '@parcel/watcher'],
  define: {
    // React's development build leaks on every render. Fixing the value here keeps NODE_ENV out of panes.
    'process.env.NODE_ENV': '"production"',
    'process.env.DEV': '"false"',
    // This and the banner give bundled CommonJS packages what they expect.
    __filename: 'import.meta.filename',
  },
  banner: {
    js: "import { createRequire as __require_from } from 'node:module'; const require = __require_from(import.meta.url);",
  },
  minifySyntax: true,
  minifyWhitespace: true,
  lineLimit: 200,
  plugins: [withoutDevtools],
  logLevel: 'warning',
});
