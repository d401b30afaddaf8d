// Writes the licences of the packages that the bundle holds. They must travel with it.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

const LICENCE_FILE = /^(licen[sc]e|copying|notice|third-?party)/i;
/** For the packages that name the MIT licence and leave its text out. */
const MIT_HOLDERS = {
  '@xterm/headless': [
    '2017-2019, The xterm.js authors',
    '2014-2016, SourceLair Private Company',
    '2012-2013, Christopher Jeffrey',
    'Microsoft Corporation',
  ],
  'yoga-layout': ['Meta Platforms, Inc. and affiliates'],
};

const read = (...path) => readFileSync(join(...path), 'utf8').trim();

/** From every source file, so that it does not matter how the build divides them. */
async function bundledFolders() {
  const sources = readdirSync('src', { recursive: true }).filter((file) => /\.tsx?$/.test(file));
  const { metafile } = await build({
    stdin: { contents: sources.map((file) => `import './src/${file}';`).join('\n'), resolveDir: '.' },
    bundle: true,
    platform: 'node',
    format: 'esm',
    external: [...Object.keys(JSON.parse(read('package.json')).dependencies), 'react-devtools-core'],
    metafile: true,
    write: false,
    logLevel: 'error',
  });
  const folders = Object.keys(metafile.inputs).flatMap(
    (file) => file.match(/.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? [],
  );
  return [...new Set(folders)].sort();
}

function missingText({ name, license }) {
  const holders = license === 'MIT' && MIT_HOLDERS[name];
  if (!holders) throw new Error(`${name} has no licence file. Add its notice to scripts/notices.js.`);
  return read('LICENSE').replace(/^Copyright.*/m, holders.map((holder) => `Copyright (c) ${holder}`).join('\n'));
}

function noticeOf(folder) {
  const manifest = JSON.parse(read(folder, 'package.json'));
  const texts = readdirSync(folder).flatMap((file) => (LICENCE_FILE.test(file) ? read(folder, file) : []));
  const heading = `== ${manifest.name} ${manifest.version} ==`;
  return [heading, ...(texts.length > 0 ? texts : [missingText(manifest)])].join('\n\n');
}

const notices = new Set((await bundledFolders()).map(noticeOf));
writeFileSync(
  'dist/THIRD-PARTY-NOTICES.txt',
  `${['The files in this folder hold code from these packages.', ...notices].join('\n\n\n')}\n`,
);
