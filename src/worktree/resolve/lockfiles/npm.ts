import { mapValues, omit } from 'es-toolkit';
import type { Environment } from '../../../base/environment.ts';
import { MANAGER_VARIABLES } from '../../setup/package-managers.ts';
import type { Sides } from '../sides.ts';
import { asItIs, type Manager, mergeData, mergeTables, type Table, tableOf, takeWhole } from './manager.ts';

/** For all of JavaScript's managers. They outrank a project's .npmrc, which could name any program for these jobs. */
export const NO_PROJECT_CODE: Environment = {
  ...MANAGER_VARIABLES.npm,
  COREPACK_ENV_FILE: '0',
  npm_config_ignore_scripts: 'true',
  // Some releases run a git dependency's `prepare` script whatever they are told.
  npm_config_script_shell: 'false',
  npm_config_git: 'git',
  npm_config_node_options: '--no-warnings',
  npm_config_update_notifier: 'false',
};

const MODULES = 'node_modules/';
const NEEDS = ['dependencies', 'devDependencies', 'optionalDependencies'];

interface Entry extends Table {
  version?: string;
  resolved?: string;
  integrity?: string;
  link?: boolean;
}

type Packages = Record<string, Entry>;

function parse(text: string): Table & { packages: Packages } {
  const lock = JSON.parse(text || '{"packages": {}}');
  if (!lock.packages) throw new Error('it is in the format of npm 6');
  return lock;
}

function nameAt(path: string): string {
  return path.slice(path.lastIndexOf(MODULES) + MODULES.length);
}

function inside(folder: string, name: string): string {
  return `${folder}${folder && '/'}${MODULES}${name}`;
}

/** The folders whose packages get the one at `path`, as Node would find it. */
function usersOf(packages: Packages, path: string): string[] {
  const name = nameAt(path);
  const finds = (folder: string): boolean =>
    inside(folder, name) in packages
      ? inside(folder, name) === path
      : folder !== '' && finds(folder.slice(0, Math.max(0, folder.lastIndexOf('/'))));
  return Object.keys(packages).filter(
    (folder) => NEEDS.some((kind) => name in tableOf(packages[folder]?.[kind])) && finds(folder),
  );
}

/** For packages of one side that have lost their folders to other versions: a copy inside each package that needs one. */
function nestedCopies(lost: string[], side: Packages, other: Packages): Packages {
  const copies: Packages = {};
  for (const path of lost) {
    const own = Object.entries(side).filter(([each]) => each === path || each.startsWith(`${path}/`));
    for (const user of usersOf(side, path).filter((each) => each && side[each]?.version !== other[each]?.version))
      for (const [each, entry] of own) copies[inside(user, nameAt(path)) + each.slice(path.length)] = entry;
  }
  return copies;
}

function mergeEntry(sides: Sides<Packages>, values: Sides<unknown>, path: string): unknown {
  if (!path.includes(MODULES)) return mergeData(values);
  const owner = path.slice(0, Math.max(0, path.lastIndexOf(`/${MODULES}`)));
  // npm would go on using a nested copy that one side has got rid of.
  const isUnnested = [sides.ours, sides.theirs].some((side) => owner in side && !(path in side));
  if (owner && values.base && isUnnested) return undefined;
  // What the project itself needs cannot be nested.
  const isTheirsDirect = !values.base && NEEDS.some((kind) => nameAt(path) in tableOf(sides.theirs['']?.[kind]));
  return (isTheirsDirect && values.theirs) || takeWhole(values);
}

/** First in the hope that one side's upgrades suit the other's new packages. Then with the old versions for those. */
function mergePackages(sides: Sides<Packages>): Packages[] {
  const { base, ours, theirs } = sides;
  const merged = mergeTables<Entry>(sides, (values, path) => mergeEntry(sides, values, path));
  return [false, true].map((keepsOld) => {
    const lostBy = (side: Packages): string[] =>
      Object.entries(side)
        .filter(([path, { version }]) => path.includes(MODULES) && merged[path]?.version !== version)
        .filter(([path, { version }]) => keepsOld || base[path]?.version !== version)
        .map(([path]) => path);
    return { ...nestedCopies(lostBy(ours), ours, theirs), ...nestedCopies(lostBy(theirs), theirs, ours), ...merged };
  });
}

export const NPM: Manager = {
  program: 'npm',
  manifests: ['package.json'],
  configs: { '.npmrc': asItIs },
  read(text) {
    const { lockfileVersion, packages } = parse(text);
    const pins = Object.entries(packages)
      .filter(([path, { link }]) => path.includes(MODULES) && !link)
      .map(([path, { version = '', integrity, resolved }]) => ({
        name: nameAt(path),
        version,
        source: integrity ?? resolved,
      }));
    return { format: String(lockfileVersion), pins };
  },
  drafts(texts) {
    const locks = mapValues(texts, parse);
    const top = tableOf(mergeData(mapValues(locks, (lock) => omit(lock, ['packages', 'dependencies']))));
    const drafts = mergePackages(mapValues(locks, ({ packages }) => packages));
    // npm keeps the indentation that it finds.
    const indent = /^[ \t]+/m.exec(texts.ours)?.[0] ?? 2;
    return drafts.map((packages) => JSON.stringify({ ...top, packages }, null, indent));
  },
  commands() {
    const writes = ['--package-lock-only', '--package-lock', '--save', '--no-dry-run'];
    return [['install', ...writes, '--ignore-scripts', '--prefer-offline', '--no-audit', '--no-fund']];
  },
  variables: NO_PROJECT_CODE,
  release: /^([7-9]|\d\d+)\./,
};
