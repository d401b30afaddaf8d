// What it takes for Ink to be part of a script, which cannot await while it loads, and to load quickly.
import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

const INLINE_WASM = /"data:application\/octet-stream;base64,([\w+/=]+)"/;

/** Yoga's own entry has `fetch` decode its WebAssembly, and to load `fetch` takes longer than all of Ink. */
const YOGA_AT_ONCE = `
import loadYoga from '../binaries/yoga-wasm-base64-esm.js';
import wrapAssembly from './wrapAssembly.js';
const code = new WebAssembly.Module(require('node:fs').readFileSync(importMeta.dirname + '/yoga.wasm'));
const yoga = { instantiateWasm: (imports, done) => done(new WebAssembly.Instance(code, imports)) };
loadYoga(yoga);
export default wrapAssembly(yoga);
export * from './generated/YGEnums.js';`;

/** `emit` is given a file to put beside the script. */
export const inkInScript = (emit) => ({
  name: 'ink-in-script',
  setup(bundler) {
    // We draw to memory, so most of what Ink exports can stay out.
    bundler.onResolve({ filter: /^\.\// }, ({ path, importer }) =>
      importer.endsWith('/ink/build/index.js')
        ? { path: join(dirname(importer), path), sideEffects: false }
        : undefined,
    );
    // It awaits React's developer tools, an optional package that a release never has.
    bundler.onLoad({ filter: /\/ink\/build\/reconciler\.js$/ }, async ({ path }) => ({
      contents: (await readFile(path, 'utf8')).replaceAll('isDev()', 'false'),
    }));
    bundler.onLoad({ filter: /\/yoga-layout\/dist\/src\/index\.js$/ }, () => ({ contents: YOGA_AT_ONCE }));
    bundler.onLoad({ filter: /\/yoga-wasm-base64-esm\.js$/ }, async ({ path }) => {
      const source = await readFile(path, 'utf8');
      await emit('yoga.wasm', Buffer.from(INLINE_WASM.exec(source)[1], 'base64'));
      return { contents: source.replace(INLINE_WASM, '""') };
    });
  },
});
