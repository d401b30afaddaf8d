import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { BUILD, installedBuild, PACKAGE_FOLDER } from '../base/install.ts';
import { upgradedMeanwhile } from '../protocol/connection/builds.ts';

export interface BuildFile {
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

function filesUnder(folder: string): string[] {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' }).sort();
}

function read(folder: string, file: string, to = ''): BuildFile {
  const source = join(folder, file);
  return { path: join(to, file), mode: statSync(source).mode & 0o100 ? 0o700 : 0o600, content: readFileSync(source) };
}

function ownFiles(withCompiledForms: boolean): BuildFile[] {
  const built = filesUnder(join(PACKAGE_FOLDER, 'dist')).filter((file) => withCompiledForms || !file.endsWith('.v8'));
  const files = [
    'package.json',
    'bin/spinney.js',
    'bin/askpass',
    'bin/git-shim',
    'bin/move-guard',
    ...built.map((file) => `dist/${file}`),
  ];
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
