import { readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { difference, uniq } from 'es-toolkit';
import { exists } from '../../base/files.ts';
import { NPM_SCRIPT_SHELL } from '../../base/install.ts';
import type { Manager, Workshop } from './manager.ts';

// `npm ci` always starts from nothing, so it cannot finish a kept install. Its scripts are started one by one instead.

/**
 * Packages whose install scripts only check or fetch their own binary, or print a message. Those run once, for the kept
 * install. Any other script may read or write the checkout, as Prisma's and hook installers' do, so it runs there.
 */
const SELF_CONTAINED = new Set([
  ...['esbuild', '@swc/core', '@parcel/watcher', '@tailwindcss/oxide', '@biomejs/biome', 'unrs-resolver', 'workerd'],
  ...['sharp', 'canvas', 'node-pty', 'fsevents', 'bcrypt', 'argon2', 'sqlite3', 'better-sqlite3', 'lmdb'],
  ...['bufferutil', 'utf-8-validate', 'msgpackr-extract', 'core-js', 'core-js-pure', 'es5-ext'],
]);
/** Any other value changes how packages are laid out, or what runs their scripts. */
const USUAL_CONFIG = ['script-shell=null', 'install-links=false', 'dry-run=false', 'package-lock-only=false'];
/** `npm ci` and `npm run` differ on whether these run. */
const ODD_SCRIPT = /^(pre|post)?dependencies$|^(pre|post)((pre|post)(install|prepare)|prepublish)$/;
const DEPENDENCY_EVENTS = ['preinstall', 'install', 'postinstall'];

interface Manifest {
  scripts?: Record<string, string>;
  bin?: unknown;
  directories?: { bin?: string };
}

/** An entry of a lockfile. */
interface Installed {
  /** Only where its folder has another. */
  name?: string;
  resolved?: string;
  link?: boolean;
  inBundle?: boolean;
  hasInstallScript?: boolean;
}

async function readJson<T>(path: string): Promise<T> {
  return JSON.parse(new TextDecoder().decode(await readFile(path)));
}

/** The scripts to give `npm run`, so that the project's own run in the order of `npm ci`. It adds `pre` and `post` itself. */
export function scriptsToRun(scripts: Record<string, string> = {}): string[] {
  return ['install', 'prepublish', 'prepare'].flatMap((event) =>
    scripts[event] ? [event] : [`pre${event}`, `post${event}`].filter((each) => scripts[each]),
  );
}

/** The names of the packages that npm has more to do for: those that need no checkout for it, and the rest. */
async function unfinishedPackages(cwd: string): Promise<{ anywhere: string[]; inCheckout: string[] }> {
  const { packages } = await readJson<{ packages: Record<string, Installed> }>(
    join(cwd, 'node_modules/.package-lock.json'),
  );
  const known: string[] = [];
  const inCheckout: string[] = [];
  const ownNames: string[] = [];
  for (const [path, { name: realName, resolved = '', link, inBundle, hasInstallScript }] of Object.entries(packages)) {
    if (!/(^|\/)node_modules\//.test(path)) continue;
    const name = path.replace(/^.*node_modules\//, '');
    const isNative = await exists(join(cwd, path, 'binding.gyp'));
    if (link) {
      ownNames.push(name, basename(resolved));
      const { scripts = {}, bin, directories } = await readJson<Manifest>(join(cwd, path, 'package.json'));
      const hasScript = [...DEPENDENCY_EVENTS, 'prepare'].some((event) => scripts[event]);
      // The workshop lacks a member's programs, so npm has not linked them.
      if (hasScript || isNative || bin || directories?.bin) inCheckout.push(name);
    } else if (hasInstallScript || isNative) {
      if (inBundle) throw new Error(`${name} is bundled, and has an install script.`);
      const isKnown = SELF_CONTAINED.has(name) && !realName && !/^(git|file)/.test(resolved);
      (isKnown ? known : inCheckout).push(name);
    }
  }
  // `npm rebuild` takes every package and every member's folder that has the name.
  const anywhere = uniq(difference(known, [...inCheckout, ...ownNames]));
  return { anywhere, inCheckout: uniq([...inCheckout, ...difference(known, anywhere)]) };
}

function asCi(command: string, ...names: string[]): string[] {
  return ['npm', command, `--script-shell=${NPM_SCRIPT_SHELL}`, '--', ...names];
}

/** Returns the packages that are left for the checkout to build. */
async function installDependencies({ cwd, run, filesNamingIt }: Workshop): Promise<string[]> {
  const unpack = ['npm', 'ci', '--ignore-scripts', '--no-audit'];
  await run(unpack);
  const { anywhere, inCheckout } = await unfinishedPackages(cwd);
  if (anywhere.length === 0) return inCheckout;
  await run(asCi('rebuild', ...anywhere));
  // One that finds no binary for this machine compiles itself, and node-gyp writes down where.
  const named = await filesNamingIt();
  const compiled = anywhere.filter((name) => named.some((path) => path.includes(`node_modules/${name}/`)));
  if (compiled.length === 0) return inCheckout;
  await run(unpack);
  const others = difference(anywhere, compiled);
  if (others.length > 0) await run(asCi('rebuild', ...others));
  return [...inCheckout, ...compiled];
}

export const npm: Manager = {
  program: 'npm',
  lockfiles: ['npm-shrinkwrap.json', 'package-lock.json'],
  // The first format does not say which packages have scripts.
  canKeep: (lockfile, read) => /"lockfileVersion":\s*[2-9]/.test(lockfile) && !read('binding.gyp'),
  async make(workshop) {
    const { cwd, version, run } = workshop;
    const { scripts = {} } = await readJson<Manifest>(join(cwd, 'package.json'));
    // From version 12, the project's preinstall script runs before there are any dependencies.
    const runsFirst = (name: string): boolean => name === 'preinstall' && Number.parseInt(version, 10) >= 12;
    const odd = Object.keys(scripts).find((name) => ODD_SCRIPT.test(name) || runsFirst(name));
    if (odd) throw new Error(`Only "npm ci" can run the script "${odd}" at the right moment.`);
    const names = [...USUAL_CONFIG.map((line) => line.replace(/=.*/, '')), 'install-strategy', 'ignore-scripts'];
    const { output: config } = await run(['npm', 'config', 'get', ...names]);
    if (difference(USUAL_CONFIG, config).length > 0 || config.includes('install-strategy=linked'))
      throw new Error(`One of npm's settings is unusual: ${names.join(', ')}.`);

    const toBuild = await installDependencies(workshop);
    // `npm run` would run them in spite of that setting.
    const own = config.includes('ignore-scripts=true') ? [] : scriptsToRun(scripts);
    return [...(toBuild.length > 0 ? [asCi('rebuild', ...toBuild)] : []), ...own.map((name) => asCi('run', name))];
  },
};
