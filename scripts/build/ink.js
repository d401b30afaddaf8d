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

/** Each of these patches is for one release of Ink or Yoga. The build fails if another lacks what it patches. */
const PATCHED = [
  'ink/build/index.js',
  'ink/build/reconciler.js',
  'yoga-layout/dist/src/index.js',
  'yoga-wasm-base64-esm.js',
];

/** `emit` is given a file to put beside the script. */
export const inkInScript = (emit) => ({
  name: 'ink-in-script',
  setup(bundler) {
    const [index, reconciler, yoga, wasm] = PATCHED;
    const missed = new Set(PATCHED);
    const patch = (file, change) =>
      bundler.onLoad({ filter: new RegExp(`/${file}$`) }, async ({ path }) => {
        const source = await readFile(path, 'utf8');
        const contents = await change(source);
        if (contents !== source) missed.delete(file);
        return { contents };
      });
    // We draw to memory, so most of what Ink exports can stay out.
    bundler.onResolve({ filter: /^\.\// }, ({ path, importer }) => {
      if (!importer.endsWith(`/${index}`)) return undefined;
      missed.delete(index);
      return { path: join(dirname(importer), path), sideEffects: false };
    });
    // It awaits React's developer tools, an optional package that a release never has.
    patch(reconciler, (source) => source.replaceAll('isDev()', 'false'));
    patch(yoga, () => YOGA_AT_ONCE);
    patch(wasm, async (source) => {
      const [inline, base64] = INLINE_WASM.exec(source) ?? [];
      if (inline) await emit('yoga.wasm', Buffer.from(base64, 'base64'));
      return source.replace(INLINE_WASM, '""');
    });
    bundler.onEnd(() => ({
      errors: [...missed].map((file) => ({ text: `The patch for ${file} in scripts/build/ink.js no longer applies.` })),
    }));
  },
});
