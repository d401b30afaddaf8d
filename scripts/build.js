// Bundles src/ into dist/: three small entries, and the parts that they load as needed. See src/base/load-part.ts.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, transform } from 'esbuild';
import { inkInScript } from './build/ink.js';

const root = fileURLToPath(new URL('..', import.meta.url));

const ENTRIES = { cli: 'src/cli/main.ts', server: 'src/server/main.ts', 'terminal-server': 'src/sessions/main.ts' };

/** A part that imports one of these loads it, and holds no copy. */
const COMMAND_PARTS = {
  commands: 'src/cli/program.ts',
  hook: 'src/cli/hook.ts',
  guard: 'src/guard/run.ts',
  'guard-shell': 'src/guard/shell/inspect-shell.ts',
  router: 'src/client/fleet/router.ts',
  // Few commands need these, and they bring zod with them.
  settings: 'src/config/settings.ts',
  'plain-project': 'src/config/plain-project.ts',
};
/** These run for long, so each holds all that it needs: an upgrade may replace the files under it. */
const LASTING_PARTS = { ui: 'src/tui/run.ts', mcp: 'src/cli/mcp/serve.ts' };
/** Only a diff needs it, and can do without. It has no compiled form, since the UI's flags would void that. */
const SYNTAX_PART = { syntax: 'src/tui/pages/review/diff/syntax/highlight.ts' };
const SERVER_PARTS = { serve: 'src/server/serve.ts', terminals: 'src/sessions/serve.ts' };
/** An agent loads these into its own process. */
const PLUGINS = { 'opencode-plugin': 'src/agents/known/opencode/plugin.ts' };
const NATIVE = ['@parcel/watcher'];

const keptApart = (parts) => ({
  name: 'kept-apart',
  setup(bundler) {
    const names = new Map(Object.entries(parts).map(([name, file]) => [join(root, file), name]));
    bundler.onResolve({ filter: /\.ts$/ }, ({ path, resolveDir, kind }) => {
      const name = kind !== 'entry-point' && names.get(join(resolveDir, path));
      return name ? { path: name, external: true } : undefined;
    });
  },
});

/** A part's own `require` knows only of Node's modules and other parts. */
const installedBeside = {
  name: 'installed-beside',
  setup(bundler) {
    bundler.onResolve({ filter: new RegExp(`^(${NATIVE.join('|')})$`) }, ({ path }) => ({ path, namespace: 'native' }));
    bundler.onLoad({ filter: /./, namespace: 'native' }, ({ path }) => ({
      contents: `module.exports = require('node:module').createRequire(importMeta.url)('${path}');`,
    }));
  },
};

const quickWidth = {
  name: 'quick-width',
  setup(bundler) {
    const path = join(root, 'scripts/build/quick-width.js');
    // wrap-ansi has an older release of its own, which is quick to load.
    bundler.onResolve({ filter: /^string-width$/ }, ({ importer }) =>
      importer === path || importer.includes('/wrap-ansi/') ? undefined : { path },
    );
  },
};

const emit = (name, content) => writeFile(join(root, 'dist', name), content);

async function importSource(file) {
  const { code } = await transform(await readFile(join(root, file), 'utf8'), { loader: 'ts' });
  return import(`data:text/javascript,${encodeURIComponent(code)}`);
}

function saveCompiled(parts, flags = []) {
  const files = Object.keys(parts).map((name) => `dist/${name}.cjs`);
  execFileSync(process.execPath, [...flags, 'scripts/build/save-compiled.js', ...files], { cwd: root });
}

/** esbuild leaves other characters in regular expressions. One is enough for Node to read and keep the file at twice the cost. */
async function makeAscii() {
  const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  for (const name of (await readdir(join(root, 'dist'))).filter((each) => each.endsWith('.cjs')))
    await emit(name, (await readFile(join(root, 'dist', name), 'utf8')).replace(/[\x80-\uffff]/g, escaped));
}

/** Stands for the build's id until the files that it is a hash of are written. */
const UNSTAMPED = 'build-id-to-come';
/** The same for its time, which is no part of that hash. */
const UNDATED = 'build-time-to-come';
/** As a `define`, the id might be wrapped over two lines. */
const PROLOGUE = `'use strict'; const BUNDLED_BUILD = '${UNSTAMPED}', BUNDLED_AT = '${UNDATED}';`;

/** See BUILD in src/base/install.ts. */
async function stampBuildId() {
  const inFolder = async (folder) => (await readdir(join(root, folder))).sort().map((name) => `${folder}/${name}`);
  const paths = ['package.json', ...(await inFolder('bin')), ...(await inFolder('dist'))];
  const files = await Promise.all(paths.map(async (path) => ({ path, content: await readFile(join(root, path)) })));
  const hash = createHash('sha256');
  for (const { path, content } of files) hash.update(`${path}\0${content.length}\0`).update(content);
  const id = `${JSON.parse(files[0].content).version}-${hash.digest('hex').slice(0, 12)}`;
  const time = `${Date.now()}`;
  for (const { path, content } of files.filter((file) => file.content.includes(UNSTAMPED)))
    await writeFile(join(root, path), `${content}`.replaceAll(UNSTAMPED, id).replaceAll(UNDATED, time));
  await emit('build-id', id);
  await emit('built-at', time);
}

const common = {
  absWorkingDir: root,
  outdir: 'dist',
  bundle: true,
  platform: 'node',
  target: 'node20',
  // Node starts a CommonJS file much sooner than a module.
  format: 'cjs',
  // jsonc-parser's CommonJS entry hides its requires from bundlers.
  mainFields: ['module', 'main'],
  minifySyntax: true,
  minifyWhitespace: true,
  lineLimit: 200,
  logLevel: 'warning',
};

const asEntries = {
  ...common,
  define: { 'import.meta': 'importMeta' },
  banner: {
    js: `${PROLOGUE}
const importMeta = {
  filename: __filename,
  dirname: __dirname,
  get url() { return require('node:url').pathToFileURL(__filename).href; },
};`,
  },
};

const asParts = {
  ...common,
  outExtension: { '.js': '.cjs' },
  define: {
    'import.meta': 'importMeta',
    __filename: 'importMeta.filename',
    // React's development build leaks on every render. Fixing the value here keeps NODE_ENV out of panes.
    'process.env.NODE_ENV': '"production"',
  },
  inject: ['scripts/build/quick-segmenter.js'],
  supported: { 'dynamic-import': false },
  banner: { js: `(function (module, require, importMeta) { ${PROLOGUE}` },
  footer: { js: '})' },
};

await rm(join(root, 'dist'), { recursive: true, force: true });
await mkdir(join(root, 'dist'));
await emit('package.json', '{ "type": "commonjs" }\n');
await Promise.all([
  build({ ...asEntries, entryPoints: ENTRIES }),
  build({
    ...asParts,
    entryPoints: COMMAND_PARTS,
    plugins: [keptApart({ ...COMMAND_PARTS, ...LASTING_PARTS, ...SYNTAX_PART }), quickWidth],
  }),
  build({ ...asParts, entryPoints: SYNTAX_PART, minifyIdentifiers: true }),
  build({
    ...asParts,
    entryPoints: { ui: LASTING_PARTS.ui },
    plugins: [keptApart(SYNTAX_PART), inkInScript(emit), quickWidth],
  }),
  // Told that zod has no side effects, esbuild would not start it before the SDK, since a lazy import has it too.
  build({
    ...asParts,
    entryPoints: { mcp: LASTING_PARTS.mcp },
    plugins: [keptApart(SYNTAX_PART), quickWidth],
    ignoreAnnotations: true,
  }),
  build({ ...common, format: 'esm', outExtension: { '.js': '.mjs' }, entryPoints: PLUGINS }),
  build({ ...asParts, entryPoints: SERVER_PARTS, plugins: [installedBeside] }),
]);
await makeAscii();
await stampBuildId();
saveCompiled({ ...COMMAND_PARTS, ...LASTING_PARTS });
saveCompiled(SERVER_PARTS, (await importSource('src/base/v8-flags.ts')).SERVER_FLAGS);
