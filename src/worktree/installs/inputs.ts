import { createHash } from 'node:crypto';
import { readFile, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { compact, mapAsync, sumBy, uniq } from 'es-toolkit';
import type { Environment } from '../../base/environment.ts';
import { foldersOf, orAbsent, readIfPresent } from '../../base/files.ts';
import { PACKAGE_FOLDER, VERSION } from '../../base/install.ts';
import { homeOf } from '../../base/user-folders.ts';
import type { Git } from '../../git/git.ts';
import { UMASK } from '../../os/umask.ts';
import { MANAGERS } from './managers.ts';
import { separateSecrets } from './secrets.ts';
import { describeNode, versionOf } from './versions.ts';

// All that decides what an install makes. A kept install is made from these files alone, so no other can be in it.

/** About ten packages. Fewer are installed almost as soon as they are looked up. */
const MIN_LOCKFILE_BYTES = 4096;
/** They are held in memory until the install has been kept. */
const MAX_INPUT_BYTES = 64 * 1024 * 1024;
/** Such a dependency is built as it is fetched, which an install without scripts leaves out for good. */
const FROM_GIT =
  /\bgit(\+\w+)?:\/\/|["@ ]git@[\w-]+\.[a-z]|#commit=|type: git\b|\/\/(codeload\.|gitlab\.com\S+\/archive|bitbucket\.org\S+\/get\/)/;

/** In the install's folder, at any depth. */
const TRACKED = ['package.json', 'binding.gyp', '*.patch', '*.diff', '*.tgz', '*.tar.gz'].concat(
  ['releases', 'plugins'].map((folder) => `.yarn/${folder}/**`),
);
const SETTINGS = ['.npmrc', '.yarnrc', '.yarnrc.yml'];
/** In the install's folder and those above it, whether or not git tracks them. */
const CONFIGS = [...SETTINGS, ...['package.json', '.yarnclean', '.nvmrc', '.node-version', '.tool-versions']];
/** Those of the managers, and of the packages whose scripts run for a kept install. */
const VARIABLES = /^(npm_config_|yarn_|NODE_ENV$|ESBUILD_|SHARP_|SWC_|BIOME_|PREBUILDS?_)/i;

/** An install that a checkout is about to run. */
export interface InstallOrder {
  manager: string;
  checkout: string;
  /** Relative to the checkout; '' is its top. */
  folder: string;
  commands: string[][];
  env: Environment;
}

export interface InputFile {
  /** Relative to the checkout. */
  path: string;
  bytes: Buffer;
  mode: number;
  holdsSecret: boolean;
}

export interface Inputs extends InstallOrder {
  /** Installs with the same key make the same files. No secret goes into it. */
  key: string;
  files: InputFile[];
  /** The manager's. */
  version: string;
  secrets: string[];
}

/** Undefined if such an install is not kept. `git` runs in the checkout. */
export async function findInputs(git: Git, order: InstallOrder): Promise<Inputs | undefined> {
  const { checkout, folder, commands } = order;
  const manager = MANAGERS[order.manager];
  if (!manager || commands.flat().some((word) => /^--no-(lockfile|package-lock)$/.test(word))) return undefined;
  const lockfiles = manager.lockfiles.map((name) => join(folder, name));
  const [lockfile = ''] = compact(await mapAsync(lockfiles, (path) => readIfPresent(join(checkout, path))));
  if (lockfile.length < MIN_LOCKFILE_BYTES || FROM_GIT.test(lockfile)) return undefined;

  const list = ['ls-files', '-z', '--cached', '--others', '--exclude-standard', '--'];
  const listing = git.at(join(checkout, folder)).fields([...list, ...TRACKED.map((name) => `:(glob)**/${name}`)]);
  const configs = ['', ...foldersOf(`${folder}/`)].flatMap((above) => CONFIGS.map((name) => join(above, name)));
  const paths = listing.then((found) => [...lockfiles, ...configs, ...found.map((path) => join(folder, path))]);
  const inputs = await readInputs(order, paths);
  const read = (name: string): string =>
    `${inputs?.files.find(({ path }) => path === join(folder, name))?.bytes ?? ''}`;
  return manager.canKeep(lockfile, read) ? inputs : undefined;
}

/** The inputs among `paths`, as they are in the order's checkout. */
export async function readInputs(
  order: InstallOrder,
  paths: string[] | Promise<string[]>,
): Promise<Inputs | undefined> {
  const { manager, checkout, folder, commands, env } = order;
  const [files, node, version] = await Promise.all([
    Promise.resolve(paths).then((all) => readFiles(checkout, uniq(all).sort())),
    describeNode(join(checkout, folder), env),
    versionOf(MANAGERS[manager]?.program ?? manager, join(checkout, folder), env),
  ]);
  if (!files || !node || !version) return undefined;

  const variables = Object.entries(env).flatMap(([name, value]) => (VARIABLES.test(name) ? `${name}=${value}` : []));
  const outside = await mapAsync(settingsOutside(order, node[0]), readIfPresent);
  const isSettings = (path: string): boolean => SETTINGS.includes(basename(path));
  const own = files.filter(({ path }) => isSettings(path)).map(({ bytes }) => `${bytes}`);
  const separate = (text: string): ReturnType<typeof separateSecrets> =>
    separateSecrets(text.replaceAll(checkout, ''), env);
  // What Yarn finds above a worktree is most often the main checkout's copy of the same file.
  const settings = uniq([variables.sort().join('\n'), ...own, ...compact(outside)]).map(separate);

  const system = await readIfPresent('/etc/os-release');
  const facts = [VERSION, PACKAGE_FOLDER, UMASK, system, node, manager, version, folder, commands];
  const hash = createHash('sha256').update(JSON.stringify([facts, settings.map(({ open }) => open)]));
  for (const { path, bytes } of files) {
    const content = isSettings(path) ? separate(`${bytes}`).open : bytes;
    hash.update(`\0${path}\0${content.length}\0`).update(content);
  }
  return {
    ...order,
    key: hash.digest('hex').slice(0, 32),
    files: files.map((file) => ({
      ...file,
      holdsSecret: isSettings(file.path) && separate(`${file.bytes}`).holdsSecret,
    })),
    version,
    secrets: settings.flatMap(({ secrets }) => secrets),
  };
}

async function readFiles(checkout: string, paths: string[]): Promise<Omit<InputFile, 'holdsSecret'>[] | undefined> {
  const found = await mapAsync(paths, async (path) => {
    const stats = await orAbsent(stat(join(checkout, path)));
    return stats?.isFile() ? { path, size: stats.size, mode: stats.mode } : undefined;
  });
  const present = compact(found);
  if (sumBy(present, ({ size }) => size) > MAX_INPUT_BYTES) return undefined;
  const files: Omit<InputFile, 'holdsSecret'>[] = [];
  for (const { path, mode } of present) files.push({ path, mode, bytes: await readFile(join(checkout, path)) });
  return files;
}

/** The files of settings that the managers read outside a checkout. */
function settingsOutside({ manager, checkout, env }: InstallOrder, node: string): string[] {
  const home = homeOf(env);
  const named = Object.entries(env).filter(([name]) => /^npm_config_(user|global)config$/i.test(name));
  const prefixes = compact([dirname(dirname(node)), env.npm_config_prefix, env.NPM_CONFIG_PREFIX, env.PREFIX]);
  const above = manager.startsWith('yarn') ? foldersOf(checkout).map((folder) => folder || '/') : [];
  return [
    ...named.map(([, path]) => path),
    ...prefixes.map((prefix) => join(prefix, 'etc/npmrc')),
    ...[home, ...above].flatMap((folder) => SETTINGS.map((name) => join(folder, name))),
  ];
}
