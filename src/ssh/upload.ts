import { createReadStream, existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { constants, createGzip, gzip } from 'node:zlib';
import { BUILD, installedBuild, PACKAGE_FOLDER } from '../base/install.ts';
import { upgradedMeanwhile } from '../protocol/connection/builds.ts';
import { noNode, unsupported } from './errors.ts';
import type { Host } from './host-list.ts';
import { type Answers, RemoteScript, type SshOptions } from './remote-script.ts';
import { RECEIVE_NODE, receiveBuild } from './scripts.ts';

interface BuildFile {
  /** Within the package. */
  path: string;
  mode: number;
  content: Buffer;
}

/** What the bundle leaves out, since each holds a binary. */
const NATIVE_PACKAGES = ['node-pty', '@parcel/watcher'];
/** Of a package, what runs. */
const RUNS = /^(package\.json|LICENSE.*)$|\.(js|node)$|spawn-helper$/;
const NEVER_RUNS = /^(src|scripts|deps|tools|node_modules|third_party)\/|\.test\.js$/;
const PROGRESS_STEP_PERCENT = 10;
/** A quick upload is reported once, and a slow one as it goes. */
const PROGRESS_INTERVAL_MS = 500;

/** From uname's words to Node's. */
function platformOf(uname: string): string {
  return uname
    .toLowerCase()
    .replace(/(x86_64|amd64)$/, 'x64')
    .replace(/aarch64$/, 'arm64');
}

export function ourNodeSuits(uname: string): boolean {
  return platformOf(uname) === `${process.platform}-${process.arch}`;
}

function reporter({ progress }: SshOptions, what: string, totalBytes: number): (bytes: number) => void {
  const heading = `Uploading ${what} (${(totalBytes / 1e6).toFixed(1)} MB)`;
  let last = { percent: 0, at: Date.now() };
  progress?.(heading);
  return (bytes) => {
    const percent = Math.floor((100 * bytes) / totalBytes);
    if (percent < last.percent + PROGRESS_STEP_PERCENT || Date.now() < last.at + PROGRESS_INTERVAL_MS) return;
    last = { percent, at: Date.now() };
    progress?.(`${heading}: ${percent}%`);
  };
}

async function uploadNode(host: Host, file: string, hasGzip: boolean, options: SshOptions): Promise<string> {
  const { size } = await stat(process.execPath);
  const report = reporter(options, `Node ${process.version} to ${host.name}`, size);
  const script = await RemoteScript.start(host, RECEIVE_NODE, [file, `${size}`, hasGzip ? 'gzip -d' : 'cat'], options);
  const source = createReadStream(process.execPath, { highWaterMark: 256 * 1024 });
  const packer = hasGzip ? createGzip({ level: constants.Z_BEST_SPEED }) : new PassThrough();
  // If it fails, the script says why.
  pipeline(source, packer, script.input).catch(() => {});
  source.on('data', () => {
    script.allow('silence');
    report(source.bytesRead);
  });
  await script.until('done');
  return file;
}

/** A line that lists the files, and then their bytes. */
function pack(files: BuildFile[]): Promise<Buffer> {
  const list = files.map(({ path, mode, content }) => ({ path, mode, size: content.length }));
  const contents = files.map(({ content }) => content);
  return promisify(gzip)(Buffer.concat([Buffer.from(`${JSON.stringify(list)}\n`), ...contents]));
}

/** Puts on a host what START_RELAY found missing. */
export async function upload(host: Host, found: Answers, options: SshOptions): Promise<void> {
  const fact = (word: string): string => found.get(word)?.[0] ?? '';
  const uname = fact('platform');
  const files = buildFor(platformOf(uname));
  if (!files) throw unsupported(host, uname);
  if (!found.has('node') && found.has('musl')) throw unsupported(host, `${uname} with musl`);
  if (!found.has('node') && !ourNodeSuits(uname)) throw noNode(host, `is not built for ${uname}`);
  const ourNode = `${fact('cache')}/node-${process.version}-${uname}`;
  const node = fact('node') || (await uploadNode(host, ourNode, found.has('gzip'), options));

  const archive = await pack(files);
  const report = reporter(options, `Spinney to ${host.name}`, archive.length);
  const script = await RemoteScript.start(host, ...receiveBuild(node, fact('build')), options);
  script.onSaid = (word, bytes) => word === 'received' && report(Number(bytes));
  script.input.end(archive);
  await script.until('done');
}

function filesUnder(folder: string): string[] {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' }).sort();
}

function read(folder: string, file: string, to = ''): BuildFile {
  const source = join(folder, file);
  return { path: join(to, file), mode: statSync(source).mode & 0o100 ? 0o700 : 0o600, content: readFileSync(source) };
}

function ownFiles(withCompiledForms: boolean): BuildFile[] {
  const built = filesUnder(join(PACKAGE_FOLDER, 'dist')).filter((file) => withCompiledForms || !file.endsWith('.v8'));
  const programs = ['bin/spinney.js', 'bin/askpass', 'bin/git-shim', 'bin/move-guard', 'bin/npm-script-shell'];
  const files = ['package.json', ...programs, ...built.map((file) => `dist/${file}`)];
  return files.map((file) => read(PACKAGE_FOLDER, file));
}

/** Wherever the package manager put it. An optional one may be missing. */
function findPackage(name: string, from: string): string | undefined {
  const places = createRequire(join(from, 'package.json')).resolve.paths(name) ?? [];
  const folder = places.map((place) => join(place, name)).find((each) => existsSync(join(each, 'package.json')));
  return folder && realpathSync(folder);
}

function addPackages(names: string[], from: string, found = new Map<string, string>()): Map<string, string> {
  for (const name of names) {
    const folder = !found.has(name) && findPackage(name, from);
    if (!folder) continue;
    const { dependencies, optionalDependencies } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    addPackages(Object.keys({ ...dependencies, ...optionalDependencies }), folder, found.set(name, folder));
  }
  return found;
}

/** All that Spinney needs on a platform such as "linux-arm64". Undefined if we have no terminal library for it. */
export function buildFor(platform: string): BuildFile[] | undefined {
  if (installedBuild() !== BUILD) throw upgradedMeanwhile();
  const isOurs = platform === `${process.platform}-${process.arch}`;
  const suits = (file: string): boolean =>
    file.startsWith('prebuilds/') ? file.startsWith(`prebuilds/${platform}/`) : isOurs || !file.startsWith('build/');
  const packaged = [...addPackages(NATIVE_PACKAGES, PACKAGE_FOLDER)].flatMap(([packageName, folder]) =>
    filesUnder(folder)
      .filter((file) => RUNS.test(file) && !NEVER_RUNS.test(file) && suits(file))
      .map((file) => read(folder, file, `node_modules/${packageName}`)),
  );
  return packaged.some(({ path }) => path.endsWith('/pty.node')) ? [...ownFiles(isOurs), ...packaged] : undefined;
}
